// Makes waits out of perf_event's records of context switches. A thread leaves one CPU and resumes on another, so each
// round's records are gathered from all rings and then applied in order of time.
#pragma once
#include "record/sources/source.h"
#include "record/waits/wait_events.h"

struct switch_log;

enum switch_record_type {
	SWITCH_REASON, // The reason for the next switch-out: kind, other.name and kernel_tid.
	SWITCH_STACK,  // The stack for the next switch-out.
	SWITCH_OUT,    // A switch-out, with kind, and the next thread's ids in `other`.
	SWITCH_WAKING, // The thread wakes kernel_tid. In an interrupt, pid is 0.
	SWITCH_IN,
};

struct switch_record {
	uint64_t time_ns;
	enum switch_record_type type;
	pid_t pid, tid;
	unsigned cpu;
	enum wait_kind kind;
	struct other_task other;
	uint32_t kernel_tid; // A thread's id in the first PID namespace, as tracepoints give it.
	const struct capture *capture;
};

struct switch_log *switch_log_create(const struct source_context *context);
void switch_log_destroy(struct switch_log *log);

// Looks for the targets' threads that are blocked already. Their waits count from this time.
void switch_log_start(struct switch_log *log, uint64_t now_ns);
// Queues a copy of the record and its capture.
void switch_log_add(struct switch_log *log, const struct switch_record *record);
// Applies the queued records. Call it once all records up to this time are added.
void switch_log_apply(struct switch_log *log, uint64_t until_ns);
// Whether jobs are still copying stacks of blocked threads.
bool switch_log_is_reading(const struct switch_log *log);
// Marks the end. Later records only end the waits that are open at this time, and no more stacks are read.
void switch_log_end(struct switch_log *log, uint64_t end_ns);
// After the end: reports the waits that are still open, and all totals.
void switch_log_finish(struct switch_log *log);
