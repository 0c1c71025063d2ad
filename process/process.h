// One run of one program: from fork or exec to the next exec or the exit. Readers show each as a process.
#pragma once
#include "linux/proc.h"
#include "process/address_space.h"
#include "process/code_names.h"

#define STATUS_UNKNOWN (-1)

struct model;
struct perf_map_follower;

struct thread {
	unsigned references;
	pid_t tid;
	struct process *process; // A counted reference.
	char name[COMM_SIZE];
	uint32_t rename_count;
	bool scanned;
	uint64_t exited_ns; // 0 while it lives.
	struct slot slot;
};

// Where the names of a process's generated code come from.
enum jit_source {
	JIT_FROM_PERF_MAP, // If it writes one.
	JIT_UNDECIDED,	   // The .NET side is still setting it up.
	JIT_FROM_EVENTS,
};

struct process {
	unsigned references;
	struct model *model;
	uint64_t serial; // Never reused.
	struct slot slot;
	pid_t pid, parent_pid;
	pid_t inner_pid; // 0 if unknown.
	char *program;	 // A path, or the name of a kernel thread.
	bool selected;	 // It is one of the targets.
	bool was_named;	 // By --pid, --name or as COMMAND.
	bool is_dotnet;
	char *cgroup; // NULL until it has been read.
	uint32_t cgroup_version;
	uint64_t cgroup_read_ns;
	job_id cgroup_job;

	uint64_t start_ns; // 0 if it was there before the recording.
	uint64_t end_ns;   // 0 while it runs.
	bool replaced;	   // It ended by exec.
	int wait_status;
	struct process *earlier; // The pid's previous run, while events may still come for it.

	struct map threads; // By tid.
	struct map inner_tids;
	unsigned thread_count;	   // 0 if unknown.
	uint64_t leader_exited_ns; // Once the leader has exited, when the last thread did; else 0.

	struct address_space space;
	bool awaits_program; // Just after exec: the next mapping is the program.
	bool active;	     // It has had an event, so its files are opened as it maps them.
	bool needs_scan;     // /proc knows mappings that no record told of.
	job_id scan_job;
	uint64_t scanned_ns;

	struct ranges jit_code; // See jit_code.h.
	size_t jit_code_count;
	job_id jit_code_job;
	int memory_fd;
	unsigned memory_job_count;
	bool memory_unreadable;

	struct code_names names;
	uint64_t swept_names_version;
	enum jit_source jit_source;
	uint64_t jit_undecided_ns;
	struct perf_map_follower *perf_map;
};

static inline struct process *process_ref(struct process *process)
{
	process->references++;
	return process;
}

// Tells the process's code as it is now from all other, for caches.
static inline uint64_t process_code_version(const struct process *process)
{
	return process->serial << 32 | process->space.version;
}

static inline struct thread *thread_ref(struct thread *thread)
{
	thread->references++;
	return thread;
}

struct process *process_create(struct model *model, pid_t pid, uint64_t start_ns);
// Frees all that serves to unwind and name; what the output needs stays until the last reference goes.
void process_retire(struct process *process);
void process_unref(struct process *process);
void thread_unref(struct thread *thread);
// For outputs, which keep what they know of each in tables of their own.
struct slot process_slot(struct process *process);
struct slot thread_slot(struct thread *thread);

// Replaces any earlier thread with that id. Borrowed.
struct thread *process_add_thread(struct process *process, pid_t tid, const char *name);
void process_forget_threads(struct process *process, uint64_t exited_before_ns);

void process_set_program(struct process *process, const char *path);
// With fill_only, it yields to what is known already.
void process_add_mapping(struct process *process, const struct mapping *mapping, uint64_t time_ns, bool fill_only);
// From now on, the process's files are opened as soon as they are known.
void process_activate(struct process *process);

// What the span shows, or the job to wait for. Reading a module's rules also starts reading its names.
job_id process_find_code(struct process *process, const struct span *span, struct module_code *ret);
// The job that is still reading the names of the span's ELF file, or 0.
job_id process_await_names(struct process *process, const struct span *span);
