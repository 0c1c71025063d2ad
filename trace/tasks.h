// Internal to the trace model: a trace's processes and threads. They are learnt in the first pass, and found again in
// each scan by the ordinals of their events. `by_pid` is the file's table of the processes that hold its pids at the
// event that is being read. Start with { .interned = ... }.
#pragma once
#include "trace/code.h"

struct task_process {
	struct trace_process process;
	struct task_process *successor; // Under the same pid.
	uint64_t first_ordinal;		// Of its first event.
	bool announced;
	struct map threads; // By tid.
	struct process_code code;
};

struct trace_tasks {
	struct trace_interned *interned;
	struct task_process **processes;
	size_t process_count, process_capacity;
	struct trace_thread **threads;
	size_t thread_count, thread_capacity;
	struct buffer text;
};

void trace_tasks_free(struct trace_tasks *tasks);
// Returns the event's process, and sets its thread.
struct task_process *trace_tasks_learn(struct trace_tasks *tasks, struct map *by_pid, struct trace_event *event);
// Before each scan.
void trace_tasks_rewind(const struct trace_tasks *tasks, struct map *by_pid);
// NULL if the first pass had no such thread there.
const struct trace_thread *trace_tasks_find(struct map *by_pid, const struct trace_event *event);
