// A line keeps allocating objects that stay alive. That is told from a cache that fills by going on to the end, and
// from one that turns over by its oldest objects, which stay too, and by the heap, which grows with it.
#include <math.h>

#include "analysis/diagnosis/memory_growth.h"
#include "analysis/live_report.h"
#include "base/time_units.h"
#include "events/gc_pauses.h"

#define FEWEST_SAMPLES 10
#define LEAST_BYTES (2 << 20)

struct heap_size {
	int64_t time_ns;
	uint64_t bytes; // Of the objects beyond generation 0; 0 if there was no such collection.
};

struct heap_growth {
	struct heap_size first, first_full, last_full;
};

struct leak_facts {
	struct live_objects objects;
	struct gc_pauses pauses;
	struct heap_growth *heaps; // By process index.
};

static void see_collection(void *context, const struct gc_collection *collection)
{
	struct heap_growth *heap = &((struct leak_facts *)context)->heaps[collection->process_key];
	struct heap_size size = { (int64_t)MIN(collection->start_ns, (uint64_t)INT64_MAX), 1 };
	if (!collection->heap_count)
		return;
	for (size_t i = 1; i < GC_HEAP_PARTS; i++)
		size.bytes += collection->objects_after_bytes[i];
	heap->first = heap->first.bytes ? heap->first : size;
	if (collection->generation == GC_GENERATIONS - 1) {
		heap->first_full = heap->first_full.bytes ? heap->first_full : size;
		heap->last_full = size;
	}
}

static int see_gc_event(void *context, const struct trace_event *event)
{
	struct keyed_event keyed = trace_event_keyed(event);
	gc_pauses_feed(&((struct leak_facts *)context)->pauses, &keyed, &(struct gc_pause){ 0 });
	return 0;
}

static int begin(void *state, struct trace_scan *scan, struct error *err)
{
	(void)err;
	struct leak_facts *facts = state;
	facts->heaps = xcalloc(trace_contents(scan->trace)->process_count + 1, sizeof(*facts->heaps));
	facts->pauses = (struct gc_pauses){ .visit_collection = see_collection, .context = facts };
	live_report_listen(&facts->objects, scan);
	trace_scan_add(scan, (struct trace_listener){ see_gc_event, facts, GC_COLLECTION_ROLES, .takes_all_times = true,
						      .takes_all_threads = true });
	return 0;
}

static int finish(void *state, const struct trace_scan *scan, struct result *result, struct error *err)
{
	(void)scan, (void)result, (void)err;
	gc_pauses_flush(&((struct leak_facts *)state)->pauses);
	return 0;
}

static void release(void *state)
{
	struct leak_facts *facts = state;
	live_objects_free(&facts->objects);
	gc_pauses_free(&facts->pauses);
	free(facts->heaps);
}

static const struct analysis leak_facts_analysis = { .name = "leaks",
						     .needs = NEED_LIVE_OBJECTS,
						     .state_size = sizeof(struct leak_facts),
						     .begin = begin,
						     .finish = finish,
						     .release = release };

// The objects of one line, of any type.
struct suspect {
	const struct live_object *first, *end;
	uint64_t bytes, confirmed_bytes, samples, confirmed_samples;
	int64_t from_ns, to_ns; // Of the survivors' allocations.
	const char *type;	// The heaviest.
	uint32_t oldest_age;
	double variance;
};

static bool counts_as_alive(const struct live_object *object)
{
	return object->is_in_scope && object->fate == FATE_SURVIVED && object->chance >= 0.5;
}

static void measure(const struct live_objects *objects, struct suspect *suspect)
{
	uint64_t type_bytes = 0, most_type_bytes = 0;
	for (const struct live_object *object = suspect->first; object < suspect->end; object++) {
		uint64_t bytes = object->is_in_scope ? live_object_weight(object) : 0;
		suspect->bytes += bytes;
		suspect->variance += bytes ? live_object_variance(object) : 0;
		type_bytes = bytes + (object > suspect->first && object[-1].type == object->type ? type_bytes : 0);
		if (type_bytes > most_type_bytes) {
			most_type_bytes = type_bytes;
			suspect->type = object->type;
		}
		if (!counts_as_alive(object))
			continue;
		suspect->from_ns =
			suspect->samples ? MIN(suspect->from_ns, object->allocated_ns) : object->allocated_ns;
		suspect->to_ns = suspect->samples++ ? MAX(suspect->to_ns, object->allocated_ns) : object->allocated_ns;
		suspect->oldest_age = MAX(suspect->oldest_age, live_object_age(objects, object));
		suspect->confirmed_samples += live_object_is_confirmed(objects, object);
		suspect->confirmed_bytes += live_object_is_confirmed(objects, object) ? bytes : 0;
	}
}

struct cohort {
	uint64_t alive_count, alive_bytes, freed_count;
};

static struct cohort cohort_of(const struct suspect *suspect, int64_t from_ns, int64_t to_ns)
{
	struct cohort cohort = { 0 };
	for (const struct live_object *object = suspect->first; object < suspect->end; object++) {
		if (object->allocated_ns < from_ns || object->allocated_ns > to_ns)
			continue;
		cohort.alive_count += counts_as_alive(object);
		cohort.alive_bytes += counts_as_alive(object) ? object->bytes : 0;
		cohort.freed_count += object->is_in_scope && object->fate == FATE_FREED_BY_FULL;
	}
	return cohort;
}

// Through a good part of the time in which collections ran, in no burst, and to its end. A large object is examined
// only by a full collection, so objects that are still waiting for one show that it goes on.
static bool keeps_growing(const struct suspect *suspect, const struct live_process *process,
			  const struct trace_scope *scope)
{
	int64_t last_ns = suspect->to_ns, span_ns = suspect->to_ns - suspect->from_ns;
	for (const struct live_object *object = suspect->first; object < suspect->end; object++)
		if (object->is_in_scope && object->fate == FATE_UNEXAMINED && object->chance >= 0.5)
			last_ns = MAX(last_ns, object->allocated_ns);
	int64_t end_ns = MIN((uint64_t)process->last_check_ns, scope->to_ns);
	int64_t start_ns = MAX((uint64_t)process->first_check_ns, MIN(scope->from_ns, (uint64_t)end_ns));
	int64_t period_ns = end_ns - MIN(start_ns, suspect->from_ns);
	if (last_ns - suspect->from_ns < period_ns / 3 || last_ns < end_ns - period_ns / 5)
		return false;
	for (int third = 0; third < 3; third++) {
		int64_t from_ns = suspect->from_ns + span_ns / 3 * third;
		if (cohort_of(suspect, from_ns, from_ns + span_ns / 3).alive_count * 12 < suspect->samples)
			return false;
	}
	return true;
}

// Whether its earliest objects have died much more often than the others.
static bool turns_over(const struct suspect *suspect, const struct live_process *process)
{
	struct cohort early =
		cohort_of(suspect, INT64_MIN, suspect->from_ns + (process->full_ns - suspect->from_ns) / 5);
	struct cohort all = cohort_of(suspect, INT64_MIN, process->full_ns);
	return early.freed_count >= FEWEST_SAMPLES / 2 &&
	       (double)early.alive_count / (double)(early.alive_count + early.freed_count) <
		       0.6 * (double)all.alive_count / (double)(all.alive_count + all.freed_count);
}

// The share of what the line kept between two collections by which the heap grew; -1 if it kept too little to tell.
static double heap_follows(const struct suspect *suspect, struct heap_size from, struct heap_size to)
{
	struct cohort between = cohort_of(suspect, from.time_ns, to.time_ns);
	if (!from.bytes || between.alive_count < FEWEST_SAMPLES || between.alive_bytes < LEAST_BYTES)
		return -1;
	return (double)(to.bytes - MIN(from.bytes, to.bytes)) / (double)between.alive_bytes;
}

static void check_line(struct diagnosis *diagnosis, const struct leak_facts *facts, struct suspect *suspect)
{
	const struct trace_process *owner = suspect->first->thread->process;
	const struct live_process *process = &facts->objects.processes[owner->index];
	const struct heap_growth *heap = &facts->heaps[owner->index];
	measure(&facts->objects, suspect);
	if (suspect->samples < FEWEST_SAMPLES || suspect->bytes < LEAST_BYTES ||
	    !keeps_growing(suspect, process, facts->objects.scope) ||
	    (process->has_full && turns_over(suspect, process)))
		return;
	// A cache may replace objects from before the recording, whose ends are not seen.
	double between_fulls = heap_follows(suspect, heap->first_full, heap->last_full);
	if (between_fulls >= 0 && between_fulls < 1.0 / 3)
		return;
	bool heap_grows = between_fulls >= 0 || heap_follows(suspect, heap->first, heap->last_full) >= 0.5;
	uint64_t survived_bytes = cohort_of(suspect, suspect->from_ns, suspect->to_ns).alive_bytes;
	struct finding *finding = diagnosis_add(
		diagnosis, owner->key, 0,
		SENTENCE(
			"Objects from one line stay alive, and keep coming at {} a second: {} so far, above all as {}.",
			VALUE_BYTES(per_second(survived_bytes, MAX(suspect->to_ns - suspect->from_ns, 1))),
			VALUE_BYTES(suspect->bytes), VALUE_TEXT(suspect->type ?: "an unknown type")));
	finding->grown_bytes = suspect->bytes;
	finding->place = suspect->first->place;
	finding->is_high = suspect->confirmed_samples >= FEWEST_SAMPLES && heap_grows;
	finding_add_evidence(
		finding, SENTENCE("That is by {} samples, with a standard error of {}.", VALUE_COUNT(suspect->samples),
				  VALUE_SHARE(fmin(sqrt(suspect->variance), suspect->bytes), suspect->bytes)));
	if (suspect->confirmed_samples)
		finding_add_evidence(finding,
				     SENTENCE("{} have survived a full collection, and the oldest {} "
					      "collection{s} in all.",
					      VALUE_BYTES(suspect->confirmed_bytes), VALUE_COUNT(suspect->oldest_age)));
	if (!finding->is_high)
		finding_add_evidence(finding, VALUE_TEXT("Too few full collections ran to tell this from a cache that "
							 "replaces its entries. Record for longer."));
	finding_add_evidence(finding, SENTENCE("rec-trace heap --pid {} shows what holds them, but pauses the process.",
					       VALUE_INTEGER(owner->pid)));
	finding_set_next(finding, "report", "-m", "live", NULL);
}

static void check(struct diagnosis *diagnosis, const struct question *const *inputs)
{
	if (!inputs[0]) {
		memory_growth_check(diagnosis, inputs[1], MEMORY_IN_HEAP);
		return;
	}
	const struct leak_facts *facts = inputs[0]->state;
	if (live_objects_check_scope(facts->objects.scope, &(struct error){ 0 }) < 0) {
		diagnosis_not_checked(diagnosis,
				      VALUE_TEXT("Surviving objects are not tied to requests or activities."));
		return;
	}
	const struct live_object *items = facts->objects.items;
	for (size_t first = 0, end; first < facts->objects.count; first = end) {
		for (end = first + 1; end < facts->objects.count && items[end].place == items[first].place &&
				      items[end].thread->process == items[first].thread->process;)
			end++;
		check_line(diagnosis, facts, &(struct suspect){ .first = items + first, .end = items + end });
	}
}

const struct diagnosis_rule leak_rule = { FINDING_LEAK,
					  { { .analysis = &leak_facts_analysis, .is_optional = true },
					    { .analysis = &memory_growth_analysis, .is_optional = true } },
					  check };
