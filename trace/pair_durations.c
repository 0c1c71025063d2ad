#include "trace/pair_durations.h"

#include <xxhash.h>

#include "nettrace-format/runtime_events.h"
#include "trace/activity_scan.h"
#include "trace/event_filter.h"

#define MAX_NESTING 16 // Of one kind on one thread. Past it, the oldest start is given up.

struct open_start {
	uint64_t ordinal, time_ns;
};

struct open_starts {
	struct open_start starts[MAX_NESTING];
	size_t count;
};

// How an event of a type takes part in a pair that is no activity.
struct pair_kind {
	uint64_t key;
	bool is_stop;
	bool is_collection;
};

struct duration_pairing {
	struct pair_durations *durations;
	struct pair_kind *kinds;	      // By type index.
	struct map open;		      // Of struct open_starts, by the kind's key and the thread or collection.
	uint64_t ended_at_ns, ended_after_ns; // Of the activity that was paired last.
};

// A value of the map is never 0, and its lowest bit says whether it is unfinished.
static void keep(struct pair_durations *durations, uint64_t ordinal, uint64_t ns, bool is_unfinished)
{
	if (ns >= durations->min_ns && ns <= durations->max_ns)
		map_put(&durations->by_ordinal, ordinal,
			(void *)(uintptr_t)((MIN(ns, INT64_MAX - 1) + 1) * 2 + is_unfinished));
}

bool pair_durations_get(const struct pair_durations *durations, const struct trace_event *event,
			struct pair_duration *ret)
{
	uintptr_t value = (uintptr_t)map_get(&durations->by_ordinal, event->ordinal);
	if (value)
		*ret = (struct pair_duration){ value / 2 - 1, value % 2 };
	return value;
}

void pair_durations_free(struct pair_durations *durations)
{
	map_free(&durations->by_ordinal);
}

static void *start_activity(void *context, const struct trace_event *event)
{
	(void)context;
	return xmemdup(&(struct open_start){ event->ordinal, event->time_ns }, sizeof(struct open_start));
}

static void end_activity(void *context, void *record, enum activity_outcome outcome, uint64_t end_ns)
{
	struct duration_pairing *pairing = context;
	CLEANUP(freep) struct open_start *start = record;
	uint64_t ns = end_ns - MIN(start->time_ns, end_ns);
	if (outcome == ACTIVITY_PAIRED) {
		pairing->ended_at_ns = end_ns;
		pairing->ended_after_ns = ns;
	}
	if (outcome == ACTIVITY_PAIRED || (outcome == ACTIVITY_UNFINISHED && pairing->durations->max_ns == UINT64_MAX))
		keep(pairing->durations, start->ordinal, ns, outcome == ACTIVITY_UNFINISHED);
}

static int stop_activity(void *context, const struct trace_event *event, bool is_paired)
{
	struct duration_pairing *pairing = context;
	if (is_paired && pairing->ended_at_ns == event->time_ns)
		keep(pairing->durations, event->ordinal, pairing->ended_after_ns, false);
	return 0;
}

static int pair_event(void *context, const struct trace_event *event)
{
	struct duration_pairing *pairing = context;
	const struct pair_kind *kind = &pairing->kinds[event->type->index];
	uint64_t key = hash_pair(kind->key, kind->is_collection ? hash_pair(event->thread->process->index,
									    trace_event_number(event, "Count"))
								: event->thread->index);
	struct open_starts *open = map_get(&pairing->open, key);
	if (!kind->is_stop) {
		open = map_find_or_add(&pairing->open, key, sizeof(*open));
		if (open->count == MAX_NESTING)
			memmove(open->starts, open->starts + 1, --open->count * sizeof(*open->starts));
		open->starts[open->count++] = (struct open_start){ event->ordinal, event->time_ns };
	} else if (open) {
		struct open_start start = open->starts[--open->count];
		uint64_t ns = event->time_ns - MIN(start.time_ns, event->time_ns);
		event_own_duration(event, &ns);
		if (!trace_has_hole_between(event->thread->process, start.time_ns, event->time_ns)) {
			keep(pairing->durations, start.ordinal, ns, false);
			keep(pairing->durations, event->ordinal, ns, false);
		}
		if (!open->count)
			free(map_remove(&pairing->open, key));
	}
	return 0;
}

// False if events of that type are in no such pair.
static bool find_kind(const struct trace_event_type *type, struct pair_kind *ret)
{
	if (type->role == ROLE_WAIT || type->role == ROLE_SWITCH_IN) {
		*ret = (struct pair_kind){ .is_stop = type->role == ROLE_SWITCH_IN };
		return true;
	}
	size_t length = strlen(type->name);
	for (int is_stop = 0; is_stop <= 1 && strcmp(type->provider, PROVIDER_RUNTIME) == 0; is_stop++) {
		const char *word = is_stop ? "Stop" : "Start";
		size_t stem = length - MIN(length, strlen(word));
		if (strcmp(type->name + stem, word) == 0) {
			*ret = (struct pair_kind){ XXH3_64bits(type->name, stem), is_stop,
						   stem == strlen("GC/") && strncmp(type->name, "GC/", stem) == 0 };
			return true;
		}
	}
	return false;
}

int pair_durations_find(struct pair_durations *durations, struct trace *trace, const struct trace_scope *scope,
			struct error *err)
{
	const struct trace_contents *contents = trace_contents(trace);
	CLEANUP(freep) struct pair_kind *kinds = xcalloc(contents->type_count + 1, sizeof(*kinds));
	CLEANUP(freep) bool *types = xcalloc(contents->type_count + 1, sizeof(*types));
	for (size_t i = 0; i < contents->type_count; i++)
		types[i] = find_kind(contents->types[i], &kinds[i]);
	struct duration_pairing pairing = { durations, kinds, .ended_at_ns = UINT64_MAX };
	CLEANUP(trace_scan_free) struct trace_scan scan = { .trace = trace, .scope = scope };
	trace_scan_add(&scan, (struct trace_listener){ pair_event, &pairing, .types = types, .takes_all_times = true,
						       .takes_all_threads = true });
	struct activity_scan *activities = NULL;
	const struct activity_visitor visitor = { &pairing, start_activity, end_activity, stop_activity };
	int rc = activity_scan_create(&scan, &visitor, &activities, err) ?: trace_scan_run(&scan, err);
	activity_scan_destroy(activities);
	map_free_with_values(&pairing.open);
	return rc;
}
