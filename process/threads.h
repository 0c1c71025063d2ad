// The threads of one process.
#pragma once
#include "base/map.h"
#include "base/slots.h"
#include "linux/proc.h"

struct process;

struct thread {
	unsigned references;
	pid_t tid;
	struct process *process; // A counted reference.
	struct slot slot;
	char name[COMM_SIZE];
	uint32_t rename_count;
	bool name_was_read; // From /proc, or that is under way.
	uint64_t exited_ns; // 0 while it lives.
};

struct process_threads {
	struct map by_tid;
	struct map tids_by_inner_tid;
	unsigned live_count;	   // 0 if unknown.
	uint64_t leader_exited_ns; // Once the leader has exited, when the last thread did; else 0.
	uint64_t next_check_ns;	   // For process_has_vanished. Clear it when a record may have been missed.
};

static inline struct thread *thread_ref(struct thread *thread)
{
	thread->references++;
	return thread;
}

void thread_unref(struct thread *thread);
// For outputs, which keep what they know of a thread in tables of their own.
struct slot thread_slot(struct thread *thread);

// These three return a borrowed thread.
// Replaces any earlier thread with that id.
struct thread *process_add_thread(struct process *process, pid_t tid, const char *name);
// Adds the thread under that name if it is not known.
struct thread *process_thread_named(struct process *process, pid_t tid, const char *name);
// Adds the thread if it is not known, and has its name read from /proc. Past a limit, it gives thread 0.
struct thread *process_thread(struct process *process, pid_t tid);

// An inner tid is the one that a thread has in its own PID namespace. The second gives 0 if it is not known.
void threads_add_inner_tid(struct process_threads *threads, pid_t inner_tid, pid_t tid);
pid_t threads_find_inner_tid(const struct process_threads *threads, pid_t inner_tid);

// Returns whether that was the process's last thread.
bool process_exit_thread(struct process *process, pid_t tid, uint64_t time_ns);
// Whether /proc shows that the last thread has exited, although no record told of it.
bool process_has_vanished(struct process *process, uint64_t now_ns);

void threads_forget_exited(struct process_threads *threads, uint64_t before_ns);
void threads_forget_all(struct process_threads *threads);
