// Internal to the trace model: the times at which a process's task events may be missing, because they were paused or
// lost. A zeroed struct is empty.
#pragma once
#include "base/map.h"
#include "trace/trace.h"

// A runtime reports a loss with its next event, and that waits behind a full buffer.
#define TASK_LOSS_DELAY_NS (5 * NS_PER_S)

struct task_gaps {
	struct map processes;	     // By index: those that have an event of a task's run.
	struct time_stretch *losses; // Joined, once they are complete.
	size_t loss_count, loss_capacity;
};

// For each event of the first pass that has ROLE_TASK or ROLE_LOST.
void task_gaps_learn(struct task_gaps *gaps, struct trace *trace, const struct trace_event *event);
void task_gaps_complete(struct task_gaps *gaps, const struct trace *trace);
void task_gaps_free(struct task_gaps *gaps);

// Whether the trace tells which tasks the process ran, at least at times.
bool task_gaps_has_process(const struct task_gaps *gaps, const struct trace_process *process);
// Whether it has all of such a process's task events between those times.
bool task_events_are_whole(const struct trace *trace, const struct trace_process *process, uint64_t from_ns,
			   uint64_t until_ns);
