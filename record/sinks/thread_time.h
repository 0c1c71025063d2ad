// Writes CPU samples so that every reader gives each of them one period of CPU time, and gives a sleep none.
//
// PerfView's CPU view sums the samples' values, and filtrace counts the runtime's sampler events as a millisecond each.
// TraceEvent's two thread-time computers go by the clock instead: a row sets what its thread is doing until the
// thread's next row. So each sample opens a span of one period, and whenever a span ends or another row moves the
// thread, rows here put it back where it belongs:
//
// - SampleProfilerThreadTimeComputer, behind dotnet-trace, gets a sampler event: with the span's stack or [off-cpu].
// - ThreadTimeStackComputer, behind PerfView's Thread Time, gets context switches of the Windows kernel. It needs them
//   only in a trace with waits, where it would count all the time between two waits as CPU time, short sleeps too.
#pragma once
#include "record/events/event.h"
#include "record/sinks/stack_rows.h"

struct thread_time;

struct thread_time_settings {
	uint64_t period_ns;
	bool has_samples, has_waits;
	bool sampler_events;
};

// Borrows the rows and the stacks.
struct thread_time *thread_time_create(const struct thread_time_settings *settings, struct rows *rows,
				       struct stack_rows *stacks);
void thread_time_destroy(struct thread_time *times);

// Ends the spans that are over before that time. Times must not decrease. It leaves another row at hand.
void thread_time_advance(struct thread_time *times, uint64_t time_ns);
// Ends all spans, at that time at the latest.
void thread_time_finish(struct thread_time *times, uint64_t end_ns);

// After the row that creates the process.
void thread_time_start_process(struct thread_time *times, const struct process *process);

// For these three, the row at hand is the event's, and is so again afterwards. Earlier stack ids may become void.
void thread_time_put_sample(struct thread_time *times, const struct event *sample);
// Before the row of a cswitch.
void thread_time_end_wait(struct thread_time *times, const struct event *wait);
// After the rows of any event with a thread, other than a sample.
void thread_time_restore(struct thread_time *times, const struct event *event);

// The most bytes that the rows for the event and for all open spans would add, without the event's own stack.
size_t thread_time_most_size(const struct thread_time *times, const struct event *event);
