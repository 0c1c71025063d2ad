#include "record/sinks/idle_marks.h"

#define JITTER_DIVISOR 8 // A sample may be this fraction of a period late and still follow the one before.

void idle_marks_add_sample(struct idle_marks *marks, struct thread *thread, uint64_t time_ns, unsigned cpu)
{
	if (marks->first && marks->count == marks->capacity) {
		marks->count -= marks->first;
		memmove(marks->queue, marks->queue + marks->first, marks->count * sizeof(*marks->queue));
		marks->first = 0;
	}
	thread->idle_from_ns = time_ns + marks->period_ns;
	*ARRAY_PUSH(marks->queue, marks->count, marks->capacity) =
		(struct idle_mark){ thread_ref(thread), thread->idle_from_ns, cpu };
}

bool idle_marks_take(struct idle_marks *marks, uint64_t now_ns, struct idle_mark *ret)
{
	while (marks->first < marks->count &&
	       marks->queue[marks->first].time_ns + marks->period_ns / JITTER_DIVISOR < now_ns) {
		*ret = marks->queue[marks->first++];
		const struct process *process = ret->thread->process;
		// After an exec, the pid and tid are the next program's.
		if (ret->thread->idle_from_ns == ret->time_ns &&
		    !(process->replaced && process->end_ns <= ret->time_ns))
			return true;
		thread_unref(ret->thread);
	}
	return false;
}

void idle_marks_free(struct idle_marks *marks)
{
	for (size_t i = marks->first; i < marks->count; i++)
		thread_unref(marks->queue[i].thread);
	free(marks->queue);
	*marks = (struct idle_marks){ 0 };
}
