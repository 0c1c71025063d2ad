// One run of one program: from fork or exec to the next exec or the exit. Readers show each as a process.
#pragma once
#include "process/code_names.h"
#include "process/jit_code.h"
#include "process/mappings.h"
#include "process/process_app.h"
#include "process/process_cgroup.h"
#include "process/process_runtime.h"
#include "process/process_scan.h"
#include "process/source_lines.h"
#include "process/thread_data.h"
#include "process/threads.h"
#include "process/unpacked_code.h"

#define STATUS_UNKNOWN (-1)

struct model;
struct perf_map_follower;

struct process {
	unsigned references;
	struct model *model;
	uint64_t serial; // Never reused.
	struct slot slot;
	pid_t pid, parent_pid;
	pid_t inner_pid;       // 0 if unknown.
	char *program;	       // A path, or the name of a kernel thread.
	bool selected;	       // It is one of the targets.
	bool selects_children; // Its descendants are targets too.
	bool was_named;	       // By --pid, --name or as COMMAND.

	uint64_t start_ns; // 0 if it was there before the recording.
	uint64_t end_ns;   // 0 while it runs.
	bool is_fork;	   // It began by fork, and so runs its parent's program.
	bool replaced;	   // It ended by exec.
	bool is_launcher;  // COMMAND's process before its exec, while it runs the recorder's code.
	int wait_status;
	struct process *earlier; // The pid's previous run, while events may still come for it.

	// Each part belongs to the module that declares it.
	struct process_threads threads;
	struct thread_data thread_data;
	struct process_mappings mappings;
	struct unpacked_code unpacked;
	struct process_scan scan;
	struct process_cgroup cgroup;
	struct process_app app;
	struct process_runtime runtime;
	struct jit_code_cache jit_code;
	struct code_names names;
	struct source_lines lines;
	struct perf_map_follower *perf_map;
};

static inline struct process *process_ref(struct process *process)
{
	process->references++;
	return process;
}

// A key for caches: it differs between processes, and changes whenever what was learnt of an address may not hold.
static inline uint64_t process_code_version(const struct process *process)
{
	return process->serial << 32 | process->mappings.space.version;
}

struct process *process_create(struct model *model, pid_t pid, uint64_t start_ns);
// Frees all that serves to unwind and name; what outputs need stays until the last reference goes.
void process_retire(struct process *process);
void process_unref(struct process *process);
// For outputs, which keep what they know of a process in tables of their own.
struct slot process_slot(struct process *process);

void process_set_program(struct process *process, const char *path);
