// Internal to the view: a trace's processes and threads. They are learnt in the first reading, and found again in each
// later one, which counts the events in the same way. Start with { .interned = ... }.
#pragma once
#include "report/code.h"

struct task_process {
	struct view_process view;
	struct task_process *successor; // Under the same pid.
	uint64_t first_ordinal;		// Of its first event.
	bool announced;
	struct map threads; // By tid.
	struct process_code code;
};

struct task_thread {
	struct view_thread view;
	struct task_process *process;
	bool filtered_out;
};

struct tasks {
	struct interned *interned;
	struct map current; // By pid.
	struct task_process **processes;
	size_t process_count, process_capacity;
	struct task_thread **threads;
	size_t thread_count, thread_capacity;
	struct buffer text;
};

void tasks_free(struct tasks *tasks);
// Returns the event's thread. event->thread is not used.
struct task_thread *tasks_learn(struct tasks *tasks, const struct view_event *event, uint64_t ordinal);
// Before each later reading.
void tasks_rewind(struct tasks *tasks);
// NULL if the first reading had no such thread there.
struct task_thread *tasks_find(struct tasks *tasks, const struct nettrace_event *event, uint64_t ordinal);
MUST_CHECK int tasks_filter(struct tasks *tasks, const struct view_filter *filter, struct error *err);
