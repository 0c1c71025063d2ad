#include "analysis/gc_stats.h"

#include "analysis/place_sums.h"
#include "base/time_units.h"
#include "nettrace-format/runtime_events.h"

#define FEWEST_FOR_PERIOD 5
#define BACKGROUND_THREAD ".NET BGC"

static void add_to_sum(struct gc_sum *sum, const struct gc_collection *collection)
{
	sum->first_ns = sum->count ? MIN(sum->first_ns, collection->start_ns) : collection->start_ns;
	sum->last_ns = MAX(sum->last_ns, collection->start_ns);
	sum->count++;
	sum->by_generation[collection->generation]++;
	sum->pause_ns += collection->pause_ns;
	sum->longest_pause_ns = MAX(sum->longest_pause_ns, collection->pause_ns);
	sum->background_count += collection->kind == GC_BACKGROUND;
}

uint64_t gc_sum_period_ns(const struct gc_sum *sum, uint64_t scope_ns)
{
	if (sum->count < FEWEST_FOR_PERIOD)
		return scope_ns;
	uint64_t span_ns = sum->last_ns - sum->first_ns;
	return MIN(MAX(span_ns + span_ns / (sum->count - 1), NS_PER_S), scope_ns);
}

// New objects go into generation 0 and the two heaps of their own. A background collection leaves generation 0 to the
// next collection.
static void add_growth(struct gc_process *process, const struct gc_collection *collection)
{
	static const size_t parts[] = { 0, GC_LARGE_HEAP, GC_PINNED_HEAP };
	if (!collection->heap_count || (collection->kind == GC_BACKGROUND && !process->has_baseline))
		return;
	for (size_t i = collection->kind == GC_BACKGROUND; i < ARRAY_SIZE(parts); i++) {
		uint64_t before = collection->objects_before_bytes[parts[i]];
		uint64_t *baseline = &process->baseline_bytes[parts[i]];
		uint64_t growth = process->has_baseline ? before - MIN(before, *baseline) : 0;
		process->grown.bytes += growth;
		process->grown.large_bytes += parts[i] == GC_LARGE_HEAP ? growth : 0;
		*baseline = collection->objects_after_bytes[parts[i]];
	}
	if (!process->has_baseline)
		process->growth_start_ns = collection->start_ns;
	process->has_baseline = true;
	if (collection->start_ns > process->growth_start_ns + process->grown.duration_ns)
		process->grown.duration_ns = collection->start_ns - process->growth_start_ns;
}

static void note_collection(void *context, const struct gc_collection *collection)
{
	struct gc_stats *stats = context;
	struct gc_process *process = &stats->processes[collection->process_key];
	if (!trace_scope_has_time(stats->scan->scope, collection->start_ns))
		return;
	enum gc_cause cause = gc_reason_is_induced(collection->reason)		  ? GC_CAUSE_INDUCED
			      : gc_reason_is_large_allocation(collection->reason) ? GC_CAUSE_LARGE_ALLOCATION
										  : GC_CAUSE_ALLOCATION;
	add_to_sum(&process->all, collection);
	add_to_sum(&process->by_cause[cause], collection);
	add_growth(process, collection);
	process->heap_count = MAX(process->heap_count, collection->heap_count);
	if (collection->has_sizes) {
		process->last_heap_bytes = gc_collection_after_bytes(collection);
		process->first_heap_bytes = process->first_heap_bytes ?: process->last_heap_bytes;
		process->peak_heap_bytes = MAX(process->peak_heap_bytes, process->last_heap_bytes);
		process->promoted_bytes += collection->promoted_bytes;
	}
	stack_sums_add(&stats->triggers[cause], &(struct trace_sample){ .weight = collection->pause_ns,
									.thread = process->thread,
									.stack = collection->cause,
									.label = gc_reason_name(collection->reason) });
	if (stats->collection_limit)
		longest_add(&stats->collections,
			    &(struct kept_collection){ { collection->pause_ns, collection->start_ns }, *collection });
}

static int note_event(void *context, const struct trace_event *event)
{
	struct gc_stats *stats = context;
	struct gc_process *process = &stats->processes[event->thread->process->index];
	if (!process->thread)
		return 0;
	struct keyed_event keyed = trace_event_keyed(event);
	if (event->description->schema.id == RUNTIME_GC_TRIGGERED)
		gc_pauses_set_cause(&stats->pauses, keyed.process_key,
				    trace_detailed_stack_of(stats->scan->trace, event, STACK_OF_LINES));
	struct gc_pause pause;
	if (gc_pauses_feed(&stats->pauses, &keyed, &pause) != GC_STEP_PAUSE_ENDS)
		return 0;
	uint64_t end_ns = pause.start_ns + pause.duration_ns;
	if (trace_scope_clip(stats->scan->scope, &pause.start_ns, &end_ns))
		process->paused_ns += end_ns - pause.start_ns;
	return 0;
}

static void note_allocation(void *context, const struct trace_sample *sample)
{
	struct gc_stats *stats = context;
	struct gc_allocation *sampled = &stats->processes[sample->thread->process->index].sampled;
	sampled->bytes += sample->weight;
	sampled->large_bytes += sample->is_large_object ? sample->weight : 0;
	sampled->duration_ns = sampled->duration_ns
				       ?: trace_scope_process_ns_with(stats->scan->scope, stats->scan->trace,
								      sample->thread->process, NEED_ALLOCATIONS);
	if (stats->sums_allocations)
		stack_sums_add(sample->is_large_object ? &stats->large_allocations : &stats->small_allocations, sample);
}

static void note_cpu(void *context, const struct trace_sample *sample)
{
	struct gc_stats *stats = context;
	struct gc_process *process = &stats->processes[sample->thread->process->index];
	const struct trace_stack *user_stack = sample->stack; // A page fault counts for the work that caused it.
	while (user_stack && user_stack->frame->kind == FRAME_KERNEL)
		user_stack = user_stack->caller;
	enum category category = categorizer_classify(&stats->categorizer, user_stack, sample->thread);
	bool is_background = strcmp(sample->thread->name, BACKGROUND_THREAD) == 0;
	if (is_background || category == CATEGORY_GC)
		process->collector_cpu_ns += sample->weight;
	else if (stats->sums_allocations && category == CATEGORY_ALLOCATION)
		stack_sums_add(&stats->allocation_cpu, sample);
	process->background_cpu_ns += is_background ? sample->weight : 0;
}

uint64_t gc_stats_allocation_cpu_ns(const struct gc_stats *stats, const struct trace_process *process,
				    const struct trace_frame *place)
{
	uint64_t cpu_ns = 0;
	for (size_t i = 0; place && i < stats->allocation_cpu.count; i++) {
		const struct stack_sum *row = &stats->allocation_cpu.rows[i];
		if (row->thread->process == process && stack_app_place(row->stack) == place)
			cpu_ns += row->sum.weight;
	}
	return cpu_ns;
}

static void end_scan(void *context)
{
	struct gc_stats *stats = context;
	gc_pauses_flush(&stats->pauses);
	longest_finish(&stats->collections);
}

void gc_stats_listen(struct gc_stats *stats, struct trace_scan *scan)
{
	const struct trace_contents *contents = trace_contents(scan->trace);
	stats->scan = scan;
	stats->processes = xcalloc(contents->process_count + 1, sizeof(*stats->processes));
	for (size_t i = 0; i < contents->thread_count; i++)
		if (scan->scope->has_thread[i])
			stats->processes[contents->threads[i]->process->index].thread = contents->threads[i];
	stats->collections = (struct longest){ sizeof(struct kept_collection), .limit = stats->collection_limit };
	stats->pauses = (struct gc_pauses){ .visit_collection = note_collection, .context = stats };
	for (size_t i = 0; i < GC_CAUSE_COUNT; i++)
		stats->triggers[i].grouping = GROUP_BY_PROCESS;
	stats->allocation_cpu.grouping = GROUP_BY_PROCESS;
	stats->small_allocations.grouping = stats->large_allocations.grouping = GROUP_BY_PROCESS;
	trace_scan_add(scan, (struct trace_listener){ note_event, stats, GC_COLLECTION_ROLES, .takes_all_times = true,
						      .takes_all_threads = true, .end = end_scan });
	enum stack_detail detail = stats->sums_allocations ? STACK_OF_LINES : STACK_OF_FUNCTIONS;
	metric_listen(scan, &(struct metric){ METRIC_ALLOC, .detail = detail }, note_allocation, stats);
	if (trace_has_role(scan->trace, ROLE_CPU_SAMPLE))
		metric_listen(scan, &(struct metric){ METRIC_CPU, .detail = detail }, note_cpu, stats);
}

void gc_stats_free(struct gc_stats *stats)
{
	free(stats->processes);
	longest_free(&stats->collections);
	for (size_t i = 0; i < GC_CAUSE_COUNT; i++)
		stack_sums_free(&stats->triggers[i]);
	stack_sums_free(&stats->small_allocations);
	stack_sums_free(&stats->large_allocations);
	stack_sums_free(&stats->allocation_cpu);
	categorizer_free(&stats->categorizer);
	gc_pauses_free(&stats->pauses);
}

static int begin(void *state, struct trace_scan *scan, struct error *err)
{
	(void)err;
	((struct gc_stats *)state)->sums_allocations = true;
	gc_stats_listen(state, scan);
	return 0;
}

static void release(void *state)
{
	gc_stats_free(state);
}

const struct analysis gc_stats_analysis = {
	.name = "gc",
	.needs = NEED_GC,
	.state_size = sizeof(struct gc_stats),
	.begin = begin,
	.release = release,
};
