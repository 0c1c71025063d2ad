#include "trace/activity_witnesses.h"

#include "events/activities.h"

#define MAX_STRETCHES (4 << 20)
#define MAX_NESTING_ROOTS (4 << 20) // Past this, every activity counts as one.
#define SAMPLE_ROLES (ROLE_BIT(ROLE_CPU_SAMPLE) | ROLE_BIT(ROLE_WAIT) | ROLE_BIT(ROLE_SWITCH_IN))

// A thread's events with ids between two of its witnesses.
struct unwitnessed_stretch {
	uint64_t first_ordinal, last_ordinal;
	struct activity_path before, after;
	bool borders_other_work; // One of those is a CPU sample outside every activity.
};

struct witnessed_thread {
	struct activity_path latest;
	bool latest_is_other_work, has_open_stretch;
	struct unwitnessed_stretch *stretches;
	size_t stretch_count, stretch_capacity;
};

static bool is_witness(const struct trace_event *event)
{
	return ROLE_BIT(event->type->role) & (SAMPLE_ROLES | ACTIVITY_ROLES) || event->type->is_own;
}

static struct witnessed_thread *thread_of(struct activity_witnesses *witnesses, const struct trace_thread *thread)
{
	while (witnesses->thread_count <= thread->index)
		*ARRAY_PUSH(witnesses->threads, witnesses->thread_count, witnesses->thread_capacity) =
			(struct witnessed_thread){ 0 };
	return &witnesses->threads[thread->index];
}

void activity_witnesses_learn(struct activity_witnesses *witnesses, const struct trace_event *event)
{
	struct activity_path path = activity_path_of(event->raw->activity_id);
	uint32_t process = event->thread->process->index;
	bool has_id = !activity_path_is_empty(&path), is_sample = ROLE_BIT(event->type->role) & SAMPLE_ROLES;
	if (!has_id && (!is_sample || !map_get(&witnesses->sampled_processes, process)))
		return;
	if (has_id && is_sample)
		map_put(&witnesses->sampled_processes, process, witnesses);
	struct activity_path lineage[ACTIVITY_PATH_MAX_DEPTH];
	if (activity_path_lineage(&path, lineage) > 1 && witnesses->nesting_roots.count < MAX_NESTING_ROOTS)
		map_put(&witnesses->nesting_roots, activity_path_key(&lineage[0], process), witnesses);

	struct witnessed_thread *thread = thread_of(witnesses, event->thread);
	struct unwitnessed_stretch *open =
		thread->has_open_stretch ? &thread->stretches[thread->stretch_count - 1] : NULL;
	if (is_witness(event)) {
		thread->latest = path;
		thread->latest_is_other_work = !has_id && event->type->role == ROLE_CPU_SAMPLE;
		if (open) {
			open->after = path;
			open->borders_other_work |= thread->latest_is_other_work;
		}
		thread->has_open_stretch = false;
	} else if (open) {
		open->last_ordinal = event->ordinal;
	} else if (witnesses->stretch_count < MAX_STRETCHES) {
		witnesses->stretch_count++;
		thread->has_open_stretch = true;
		*ARRAY_PUSH(thread->stretches, thread->stretch_count, thread->stretch_capacity) =
			(struct unwitnessed_stretch){ event->ordinal, event->ordinal, .before = thread->latest,
						      .borders_other_work = thread->latest_is_other_work };
	}
}

void activity_witnesses_free(struct activity_witnesses *witnesses)
{
	for (size_t i = 0; i < witnesses->thread_count; i++)
		free(witnesses->threads[i].stretches);
	free(witnesses->threads);
	map_free(&witnesses->nesting_roots);
	map_free(&witnesses->sampled_processes);
}

static int compare_with_stretch(const void *key, const void *item)
{
	const uint64_t *ordinal = key;
	const struct unwitnessed_stretch *stretch = item;
	return (*ordinal > stretch->last_ordinal) - (*ordinal < stretch->first_ordinal);
}

uint32_t activity_witnesses_owner(const struct activity_witnesses *witnesses, const struct activity_spans *spans,
				  const struct trace_event *event)
{
	struct activity_path path = activity_path_of(event->raw->activity_id);
	if (activity_path_is_empty(&path))
		return NO_OWNER;
	uint32_t process = event->thread->process->index;
	uint32_t owner = activity_spans_owner(spans, process, &path, event->time_ns);
	if (owner == NO_OWNER || is_witness(event))
		return owner;
	struct activity_path lineage[ACTIVITY_PATH_MAX_DEPTH];
	activity_path_lineage(&path, lineage);
	if (witnesses->nesting_roots.count < MAX_NESTING_ROOTS &&
	    !map_get(&witnesses->nesting_roots, activity_path_key(&lineage[0], process)))
		return owner;

	const struct witnessed_thread *thread =
		event->thread->index < witnesses->thread_count ? &witnesses->threads[event->thread->index] : NULL;
	const struct unwitnessed_stretch *stretch =
		thread && thread->stretch_count ? bsearch(&event->ordinal, thread->stretches, thread->stretch_count,
							  sizeof(*stretch), compare_with_stretch)
						: NULL;
	bool is_confirmed = stretch && !stretch->borders_other_work &&
			    (activity_spans_owner(spans, process, &stretch->after, event->time_ns) == owner ||
			     activity_spans_owner(spans, process, &stretch->before, event->time_ns) == owner);
	return is_confirmed ? owner : NO_OWNER;
}
