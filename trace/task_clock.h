// Internal to the model of awaits: tells from a task's id when it was given, since a process counts them up.
#pragma once
#include <stddef.h>
#include <stdint.h>

// A zeroed struct is empty.
struct task_clock {
	struct task_clock_point {
		uint64_t id, time_ns;
	} * points; // The last is the highest id so far.
	size_t count, capacity;
};

// For each task that is created, in order of time.
void task_clock_note(struct task_clock *clock, uint32_t id, uint64_t time_ns);
// 0 if there is none.
uint64_t task_clock_highest(const struct task_clock *clock);
// It assumes an even pace between the ids that it knows. 0 for an id below them, and now_ns for one above.
uint64_t task_clock_date(const struct task_clock *clock, uint32_t id, uint64_t now_ns);
void task_clock_free(struct task_clock *clock);
