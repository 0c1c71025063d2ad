// What /proc tells of a process. Pid 0 is this process. Failures are negative errnos; -ENOENT and -ESRCH mean that the
// process is gone. Reading its memory, environment or mappings can wait on the process's own locks.
//
// /proc/PID shows no memory, files or root once the main thread has exited, although the other threads may run on.
// These functions then go through one of those.
#pragma once
#include <stdbool.h>
#include <sys/types.h>

#include "base/buffer.h"

#define COMM_SIZE 16

struct proc_status {
	char comm[COMM_SIZE];
	char state; // R, S, D, T, Z and so on.
	bool kernel_thread;
	bool exiting;
	bool leader_exited; // Only the main thread has exited. The state is then another thread's.
	pid_t pid;	    // The process's id, also when a thread's id was given.
	pid_t parent_pid;
	pid_t inner_id; // The given id as the task itself sees it, in its innermost PID namespace.
	uid_t uid;	// The file system uid, which its new files get.
	unsigned thread_count;
	uint64_t start_ticks;	 // Field 22 of stat. With the pid, it tells one process from another.
	uint64_t arguments_size; // The size of its command line at exec, in bytes. 0 if that is hidden from us.
};

// Whether a signal or a debugger has stopped the process.
static inline bool proc_is_stopped(const struct proc_status *process)
{
	return process->state == 'T' || process->state == 't';
}

// Whether the whole process has exited. A main thread that has ended is a zombie too, while the other threads run on.
static inline bool proc_has_exited(const struct proc_status *process)
{
	return (process->state == 'Z' || process->state == 'X') && process->thread_count <= 1;
}

// Takes the id of a process or of a thread.
MUST_CHECK int proc_read_status(pid_t id, struct proc_status *ret);
// When the process started, in UTC since 1970. At most a clock tick early.
uint64_t proc_start_unix_ns(const struct proc_status *status);

// The id under which /proc shows the process's memory and files: the pid, or a thread's if the main thread has exited.
pid_t proc_live_thread(pid_t pid);
// Appends /proc/PID/name to out, up to 64 MB.
MUST_CHECK int proc_read(pid_t pid, const char *name, struct buffer *out);
// Opens /proc/PID/name, with O_CLOEXEC.
int proc_open(pid_t pid, const char *name, int flags);
// An O_PATH descriptor of the process's root folder, for the functions of base/file.h.
int proc_open_root(pid_t pid);
// A new string: where "exe" or "cwd" points. NULL if the process has none, or it is hidden.
char *proc_read_link(pid_t pid, const char *name);
// Looks a variable up in what proc_read gave for "environ". The value points into that buffer; NULL if it is not set.
const char *proc_find_variable(struct buffer *environment, const char *name);

// A new array of the ids of all processes, or of one process's threads. Empty if it cannot be read.
pid_t *proc_list_processes(size_t *count);
pid_t *proc_list_threads(pid_t pid, size_t *count);
size_t proc_count_machine_threads(void);
// Whether this process is outside every container's PID namespace, and so sees the kernel's threads.
bool proc_is_in_first_namespace(void);
