// Makes waits out of what perf_event tells of context switches. A thread leaves one CPU and resumes on another, so each
// round's steps are gathered from all rings and then applied in order of time.
#pragma once
#include "record/sources/source.h"
#include "record/waits/wait_events.h"

struct switch_log;

enum switch_record_type {
	SWITCH_REASON, // Of the switch-out that follows: kind, other.name and the thread's kernel_tid.
	SWITCH_STACK,  // Likewise.
	SWITCH_OUT,    // With kind, and the ids of the next thread in other.
	SWITCH_WAKING, // The thread wakes kernel_tid. It has pid 0 in an interrupt.
	SWITCH_IN,
};

struct switch_record {
	uint64_t time_ns;
	enum switch_record_type type;
	pid_t pid, tid;
	unsigned cpu;
	enum wait_kind kind;
	struct other_task other;
	uint32_t kernel_tid; // In the first PID namespace, as tracepoints give it.
	const struct capture *capture;
};

struct switch_log *switch_log_create(const struct source_context *context);
void switch_log_destroy(struct switch_log *log);

// Looks for the targets' threads that are blocked already. Their waits count from this time.
void switch_log_start(struct switch_log *log, uint64_t now_ns);
// Copies the step, and its capture.
void switch_log_add(struct switch_log *log, const struct switch_record *record);
// Once all steps up to this time are added.
void switch_log_apply(struct switch_log *log, uint64_t until_ns);
// Whether stacks of blocked threads are on their way.
bool switch_log_is_reading(const struct switch_log *log);
// Later steps only end the waits that are open at this time, and no more stacks are asked for.
void switch_log_end(struct switch_log *log, uint64_t end_ns);
// After the end: reports the waits that are still open, and all totals.
void switch_log_finish(struct switch_log *log);
