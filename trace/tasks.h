// Internal to the trace model: a trace's processes and threads. They are learnt in the first pass, and found again in
// each scan by the ordinals of their events. `by_pid` is a pass's table of the processes that hold a host's pids at
// the event that is being read, and starts empty. Start with { .interned = ... }.
#pragma once
#include "trace/interned.h"

struct task_process {
	struct trace_process process;
	struct task_process *successor; // Under the same pid.
	uint64_t first_ordinal;		// Of its first event.
	const struct recorded_file *first_file, *last_file;
	const struct recorded_file *announced_in; // Or NULL.
	struct map threads;			  // By tid.
	const struct trace_thread *first_thread;
};

struct trace_tasks {
	struct trace_interned *interned;
	struct task_process **processes;
	size_t process_count, process_capacity;
	struct trace_thread **threads;
	size_t thread_count, thread_capacity;
	struct map first_by_key;
	struct buffer text;
};

void trace_tasks_free(struct trace_tasks *tasks);
// Sets the event's thread.
void trace_tasks_learn(struct trace_tasks *tasks, struct map *by_pid, struct trace_event *event);
// Within the first pass: whether it has met the event's thread.
bool trace_tasks_know(const struct map *by_pid, const struct trace_event *event);
void trace_tasks_complete(struct trace_tasks *tasks);
// In a later pass. NULL if the first had no such process there.
struct task_process *trace_tasks_process_of(const struct trace_tasks *tasks, struct map *by_pid,
					    const struct trace_event *event);
// The same for its thread.
const struct trace_thread *trace_tasks_find(const struct trace_tasks *tasks, struct map *by_pid,
					    const struct trace_event *event);
