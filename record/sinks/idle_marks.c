#include "record/sinks/idle_marks.h"

#define JITTER_DIVISOR 8 // A sample may be this fraction of a period late and still follow the one before.

struct sampled_thread {
	uint32_t generation;
	uint64_t idle_from_ns; // One period after its latest sample.
};

void idle_marks_init(struct idle_marks *marks, uint64_t period_ns)
{
	*marks = (struct idle_marks){ .period_ns = period_ns, .threads = SLOT_TABLE(struct sampled_thread, NULL) };
}

void idle_marks_add_sample(struct idle_marks *marks, struct thread *thread, uint64_t time_ns, unsigned cpu)
{
	if (marks->first && marks->count == marks->capacity) {
		marks->count -= marks->first;
		memmove(marks->queue, marks->queue + marks->first, marks->count * sizeof(*marks->queue));
		marks->first = 0;
	}
	struct sampled_thread *sampled = slot_table_get(&marks->threads, thread_slot(thread));
	sampled->idle_from_ns = time_ns + marks->period_ns;
	*ARRAY_PUSH(marks->queue, marks->count, marks->capacity) =
		(struct idle_mark){ thread_ref(thread), sampled->idle_from_ns, cpu };
}

bool idle_marks_take(struct idle_marks *marks, uint64_t now_ns, struct idle_mark *ret)
{
	while (marks->first < marks->count &&
	       marks->queue[marks->first].time_ns + marks->period_ns / JITTER_DIVISOR < now_ns) {
		*ret = marks->queue[marks->first++];
		const struct process *process = ret->thread->process;
		const struct sampled_thread *sampled = slot_table_find(&marks->threads, ret->thread->slot);
		// After an exec, the pid and tid are the next program's.
		if (sampled->idle_from_ns == ret->time_ns && !(process->replaced && process->end_ns <= ret->time_ns))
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
	slot_table_free(&marks->threads);
}
