// The verb `gc`.
#include "analysis/gc_stats.h"
#include "analysis/place_sums.h"
#include "analysis/pods.h"
#include "analysis/values.h"
#include "base/time_units.h"
#include "trace/functions.h"
#include "trace/sampling.h"

struct gc_report {
	size_t top;
	struct gc_stats stats;
};

static size_t row_limit(const struct gc_report *report)
{
	return report->top ?: DEFAULT_ROW_LIMIT;
}

static int begin(void *state, struct trace_scan *scan, struct error *err)
{
	(void)err;
	struct gc_report *report = state;
	report->stats.collection_limit = MAX(report->top, LONGEST_DEFAULT_LIMIT);
	gc_stats_listen(&report->stats, scan);
	return 0;
}

static struct result_value known_bytes(bool is_known, uint64_t bytes)
{
	return is_known ? VALUE_BYTES(bytes) : VALUE_NULL;
}

static void put_allocation(struct result_value *row, const struct gc_process *process, struct result *result)
{
	const struct gc_allocation *allocation = gc_process_allocation(process);
	bool is_known = allocation->duration_ns, is_sampled = allocation == &process->sampled;
	result_put(row, "allocatedBytes", known_bytes(is_known, allocation->bytes));
	result_put(row, "largeAllocatedBytes", known_bytes(is_known, allocation->large_bytes));
	result_put(row, "allocatedBytesPerSecond",
		   known_bytes(is_known, per_second(allocation->bytes, allocation->duration_ns)));
	result_put(row, "allocationSource", VALUE_TEXT(is_sampled ? "events" : is_known ? "collections" : NULL));
	if (is_known && !is_sampled && process->by_cause[GC_CAUSE_LARGE_ALLOCATION].background_count)
		result_warn(result,
			    SENTENCE("Process {} allocated more than is shown: the heap's sizes miss large objects "
				     "that die during a background collection. --profile allocations counts them.",
				     VALUE_PID(process->thread->process)));
}

static void put_process(struct result_value *row, const struct gc_process *process, uint64_t duration_ns)
{
	static const char *const generation_keys[GC_GENERATIONS] = { "gen0", "gen1", "gen2" };
	CLEANUP(buffer_free) struct buffer title = { 0 };
	result_put(row, "pid", VALUE_PID(process->thread->process));
	result_put_pod(row, &process->thread->process->pod);
	result_put(row, "name", VALUE_TEXT(process->thread->process->name));
	result_put_text_only(row, "title", process_title_value(&title, process->thread->process));
	result_put(row, "count", VALUE_COUNT(process->all.count));
	struct result_value *generations = result_put(row, "byGeneration", VALUE_LIST);
	for (size_t i = 0; i < GC_GENERATIONS; i++) {
		result_put(generations, NULL, VALUE_COUNT(process->all.by_generation[i]));
		result_put_text_only(row, generation_keys[i], VALUE_COUNT(process->all.by_generation[i]));
	}
	result_put(row, "background", VALUE_COUNT(process->all.background_count));
	result_put(row, "induced", VALUE_COUNT(process->by_cause[GC_CAUSE_INDUCED].count));
	result_put(row, "pauseMs", VALUE_TIME(process->paused_ns));
	result_put(row, "pausedShare", VALUE_SHARE(process->paused_ns, duration_ns));
	result_put(row, "longestPauseMs", VALUE_TIME(process->all.longest_pause_ns));
	result_put(row, "heaps", process->heap_count ? VALUE_COUNT(process->heap_count) : VALUE_NULL);
	result_put(row, "firstHeapBytes", known_bytes(process->peak_heap_bytes, process->first_heap_bytes));
	result_put(row, "lastHeapBytes", known_bytes(process->peak_heap_bytes, process->last_heap_bytes));
	result_put(row, "peakHeapBytes", known_bytes(process->peak_heap_bytes, process->peak_heap_bytes));
	result_put(row, "promotedBytes", known_bytes(process->peak_heap_bytes, process->promoted_bytes));
}

static int compare_processes(const void *left, const void *right)
{
	const struct gc_process *a = left, *b = right;
	uint32_t a_index = a->thread->process->index, b_index = b->thread->process->index;
	return (a->paused_ns < b->paused_ns) - (a->paused_ns > b->paused_ns)
		       ?: (a_index > b_index) - (a_index < b_index);
}

static void put_processes(const struct gc_report *report, const struct trace_scan *scan, struct result *result)
{
	static const struct result_column pause_columns[] = {
		{ "pausedShare", NULL, 8 },
		{ "pauseMs", "Paused", 10 },
		{ "longestPauseMs", "Longest", 10 },
		{ "collectorCpuMs", "GC CPU", 10 },
		{ "count", "GCs", 7 },
		{ "gen0", "Gen 0", 7 },
		{ "gen1", "Gen 1", 7 },
		{ "gen2", "Gen 2", 7 },
		{ "induced", "Induced", 8 },
		{ "pid", "PID", 8 },
		{ "title", "Process", 0 },
		{ 0 },
	};
	static const struct result_column heap_columns[] = {
		{ "allocatedBytesPerSecond", "Allocated/s", 12 },
		{ "allocatedBytes", "In all", 10 },
		{ "largeAllocatedBytes", "Large", 10 },
		{ "firstHeapBytes", "First heap", 11 },
		{ "lastHeapBytes", "Last", 10 },
		{ "peakHeapBytes", "Peak", 10 },
		{ "pid", "PID", 9 },
		{ "title", "Process", 0 },
		{ 0 },
	};
	size_t process_count = trace_contents(scan->trace)->process_count, count = 0;
	CLEANUP(freep) struct gc_process *active = xcalloc(process_count + 1, sizeof(*active));
	uint64_t collections = 0, paused_ns = 0;
	for (size_t i = 0; i < process_count; i++) {
		const struct gc_process *process = &report->stats.processes[i];
		if (process->all.count || process->paused_ns || process->sampled.bytes)
			active[count++] = *process;
		collections += process->all.count;
		paused_ns += process->paused_ns;
	}
	qsort(active, count, sizeof(*active), compare_processes);

	uint64_t duration_ns = trace_scope_ns_with(scan->scope, scan->trace, NEED_GC);
	result_put(&result->root, "durationMs", VALUE_TIME(duration_ns));
	result_put(&result->root, "count", VALUE_COUNT(collections));
	result_put(&result->root, "pauseMs", VALUE_TIME(paused_ns));
	result_rests_on(result, collections, "collections", 0);
	const char *sampling_note = trace_sampling_note(scan->trace, NEED_ALLOCATIONS, scan->scope);
	if (sampling_note)
		result_warn(result, VALUE_TEXT(sampling_note));
	struct result_value *table = result_put(&result->root, "processes", VALUE_LIST);
	for (size_t i = 0; i < count; i++) {
		struct result_value *row = result_put(table, NULL, VALUE_RECORD);
		put_process(row, &active[i],
			    trace_scope_process_ns_with(scan->scope, scan->trace, active[i].thread->process, NEED_GC));
		uint64_t cpu_ns = active[i].collector_cpu_ns;
		result_put(row, "collectorCpuMs", cpu_ns ? VALUE_TIME(cpu_ns) : VALUE_NULL);
		put_allocation(row, &active[i], result);
	}
	result_show_table(result, table, pause_columns, row_limit(report));
	result_show_table(result, table, heap_columns, row_limit(report));
}

static void put_triggers(const struct gc_report *report, struct result *result)
{
	static const struct result_column columns[] = {
		{ "pauseMs", "Paused", 10 }, { "count", "GCs", 7 },	   { "reason", "Reason", 18 },
		{ "pid", "PID", 8 },	     { "place", "Started by", 0 }, { 0 },
	};
	CLEANUP(stack_sums_free) struct stack_sums all = { 0 };
	for (size_t cause = 0; cause < GC_CAUSE_COUNT; cause++)
		for (size_t i = 0; i < report->stats.triggers[cause].count; i++)
			*ARRAY_PUSH(all.rows, all.count, all.capacity) = report->stats.triggers[cause].rows[i];
	CLEANUP(place_sums_free) struct place_sums places = place_sums_create(&all, true);
	struct result_value *table = result_put(&result->root, "triggers", VALUE_LIST);
	for (size_t i = 0; i < MIN(places.count, row_limit(report)); i++) {
		struct result_value *row = result_put(table, NULL, VALUE_RECORD);
		result_put(row, "pid", VALUE_PID(places.rows[i].process));
		result_put(row, "reason", VALUE_TEXT(places.rows[i].label));
		result_put(row, "count", VALUE_COUNT(places.rows[i].sum.samples));
		result_put(row, "pauseMs", VALUE_TIME(places.rows[i].sum.weight));
		result_put_place(row, places.rows[i].place);
	}
	table->number = places.count - table->item_count;
	result_show_table(result, table, columns, SIZE_MAX);
}

static void put_collection(struct result_value *table, const struct trace *trace, const struct gc_collection *gc)
{
	static const char *const part_keys[GC_HEAP_PARTS] = { "gen0Bytes", "gen1Bytes", "gen2Bytes", "largeBytes",
							      "pinnedBytes" };
	struct result_value *row = result_put(table, NULL, VALUE_RECORD);
	result_put(row, "pid", VALUE_PID(trace_contents(trace)->processes[gc->process_key]));
	result_put(row, "number", VALUE_INTEGER(gc->number));
	result_put(row, "startMs", VALUE_TIME(gc->start_ns));
	result_put(row, "generation", VALUE_INTEGER(gc->generation));
	result_put(row, "reason", VALUE_TEXT(gc_reason_name(gc->reason)));
	result_put(row, "kind", VALUE_TEXT(gc_kind_name(gc->kind)));
	result_put(row, "pauseMs", gc->pause_ns ? VALUE_TIME(gc->pause_ns) : VALUE_NULL);
	result_put(row, "preparationMs", VALUE_TIME(gc->preparation_ns));
	result_put(row, "endMs", gc->end_ns ? VALUE_TIME(gc->end_ns) : VALUE_NULL);
	result_put(row, "heapBeforeBytes", known_bytes(gc->heap_count, gc->before_bytes));
	result_put(row, "heapAfterBytes", known_bytes(gc->has_sizes, gc_collection_after_bytes(gc)));
	result_put(row, "promotedBytes", known_bytes(gc->has_sizes, gc->promoted_bytes));
	for (size_t i = 0; i < GC_HEAP_PARTS; i++)
		result_put(row, part_keys[i], known_bytes(gc->has_sizes, gc->after_bytes[i]));
}

// Both lists are in order of time, and hold the collections with the longest pauses if there are too many.
static void put_collections(struct gc_report *report, const struct trace *trace, struct result *result)
{
	static const struct result_column columns[] = {
		{ "startMs", "At", 10 },
		{ "number", "GC", 7 },
		{ "generation", "Gen", 4 },
		{ "kind", "Kind", 11 },
		{ "pauseMs", "Pause", 10 },
		{ "heapBeforeBytes", "Before", 10 },
		{ "heapAfterBytes", "After", 10 },
		{ "promotedBytes", "Survived", 10 },
		{ "pid", "PID", 8 },
		{ "reason", "Reason", 0 },
		{ 0 },
	};
	struct longest *longest = &report->stats.collections;
	const struct kept_collection *kept = longest->items;
	size_t shown_count = MIN(longest->count, row_limit(report));
	struct result_value *shown = result_put_text_only(&result->root, "shown", VALUE_LIST);
	longest_sort_by_start(longest, shown_count);
	for (size_t i = 0; i < shown_count; i++)
		put_collection(shown, trace, &kept[i].collection);
	result_show_table(result, shown, columns, SIZE_MAX);
	if (shown_count < longest->added_count)
		result_show_line(result, SENTENCE("  ... and {} more with shorter pauses; --top 0 lists all",
						  VALUE_COUNT(longest->added_count - shown_count)));

	struct result_value *all = result_put(&result->root, "collections", VALUE_LIST);
	longest_sort_by_start(longest, longest->count);
	for (size_t i = 0; i < longest->count; i++)
		put_collection(all, trace, &kept[i].collection);
	result_put(&result->root, "collectionsLeftOut", VALUE_COUNT(longest->added_count - longest->count));
}

static int finish(void *state, const struct trace_scan *scan, struct result *result, struct error *err)
{
	(void)err;
	trace_join_functions(scan->trace);
	put_processes(state, scan, result);
	put_triggers(state, result);
	put_collections(state, scan->trace, result);
	return 0;
}

static void release(void *state)
{
	gc_stats_free(&((struct gc_report *)state)->stats);
}

static const struct analysis_parameter parameters[] = {
	{ "top", 'n', PARAMETER_ROW_LIMIT, "N", "Rows in each table (15); 0 for all", offsetof(struct gc_report, top) },
	{ 0 },
};

const struct analysis gc_analysis = {
	.name = "gc",
	.description = "Shows garbage collections, their pauses and causes, the heap's size and the allocation rate.",
	.parameters = parameters,
	.needs = NEED_GC,
	.state_size = sizeof(struct gc_report),
	.begin = begin,
	.finish = finish,
	.release = release,
};
