// Notices where a thread's run of CPU samples ends, from the samples alone. dotnet-trace gives each sample all the time
// up to the thread's next one, so without a mark there, a millisecond of work before a sleep would count as the sleep.
#pragma once
#include "process/process.h"

struct idle_mark {
	struct thread *thread; // A counted reference.
	uint64_t time_ns;
	unsigned cpu;
};

struct idle_marks {
	uint64_t period_ns;
	struct slot_table threads;
	struct idle_mark *queue; // One for each recent sample, oldest first.
	size_t first, count, capacity;
};

void idle_marks_init(struct idle_marks *marks, uint64_t period_ns);
// Takes the samples in order of time.
void idle_marks_add_sample(struct idle_marks *marks, struct thread *thread, uint64_t time_ns, unsigned cpu);
// The next mark that is certain by that time: one period after a sample that had no successor.
bool idle_marks_take(struct idle_marks *marks, uint64_t now_ns, struct idle_mark *ret);
void idle_marks_free(struct idle_marks *marks);
