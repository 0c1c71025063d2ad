// heap: the types in a snapshot of a heap, and what keeps them alive.
#include "analysis/heap.h"
#include "analysis/pods.h"

#include "analysis/heap_paths.h"
#include "analysis/heap_retention.h"
#include "events/gc_pauses.h"

#define MAX_ROOT_ROWS 5 // Unless --top is given.

static const char *const orders[] = { "size", "count", "retained" };

struct heap_report {
	const char *order_name, *type_part;
	size_t top;

	size_t order;
	struct heap_graph graph;
	struct gc_pauses pauses;
	uint64_t pause_ns;
};

struct heap_row {
	uint64_t key;
	const char *name;
	size_t index;
};

static int compare_rows(const void *left, const void *right)
{
	const struct heap_row *a = left, *b = right;
	return (a->key < b->key) - (a->key > b->key) ?: strcmp(a->name, b->name);
}

int heap_check(const struct heap_graph *graph, const char *side, struct result *result, struct error *err)
{
	if (!graph->process && graph->is_cut) {
		error_say(err, ERROR_INPUT, -ENODATA, "%sthe trace breaks off before any object of a snapshot", side);
		error_advise(err, "Copy the file again, or take a snapshot with rec-trace heap --pid PID.");
		return -ENODATA;
	}
	if (!graph->process) {
		error_say(err, ERROR_INPUT, -ENODATA, "%sno snapshot of a heap lies in the trace, or in its scope",
			  side);
		error_advise(err, "rec-trace heap --pid PID takes one. If that made this file, the process was still "
				  "starting, or had too little free memory.");
		return -ENODATA;
	}
	if (!graph->is_whole && graph->is_cut)
		result_warn(result, SENTENCE("{}The trace breaks off within the snapshot: counts and sizes are lower "
					     "bounds, and chains are missing.",
					     VALUE_TEXT(side)));
	else if (!graph->is_whole)
		result_warn(result,
			    SENTENCE("{}The snapshot is incomplete: counts and sizes are lower bounds, and chains are "
				     "missing. Its events may take half of the process's free memory, or --buffersize; "
				     "raise that, or record with --profile leaks.",
				     VALUE_TEXT(side)));
	if (graph->unnamed_count && !graph->is_cut)
		result_warn(result, SENTENCE("{}The runtime left {} type{s} unnamed. NativeAOT names none, and while "
					     "another tool takes its type events, CoreCLR names each only once.",
					     VALUE_TEXT(side), VALUE_COUNT(graph->unnamed_count)));
	if (graph->has_others)
		result_warn(result, SENTENCE("{}The trace has further snapshots. Choose one with --time or --process.",
					     VALUE_TEXT(side)));
	return 0;
}

void heap_show_paths(struct result *result, struct result_value *types)
{
	static const struct result_column columns[] = {
		{ "pathShare", "Of type", 8 }, { "chain", "Chain from a root to most of each type's bytes", 0 }, { 0 }
	};
	struct result_value *chains = result_put_text_only(&result->root, "chains", *types);
	chains->number = 0;
	result_show_table(result, chains, columns, SIZE_MAX);
}

static void put_types(const struct heap_report *heap, const struct heap_paths *paths, const uint64_t *retained,
		      struct result *result)
{
	static const struct result_column columns[] = { { "share", "Share", 8 },    { "bytes", "Size", 10 },
							{ "count", "Objects", 12 }, { "retainedBytes", "Retained", 10 },
							{ "type", "Type", 0 },	    { 0 } };
	const struct heap_graph *graph = &heap->graph;
	CLEANUP(freep) struct heap_row *rows = xcalloc(graph->type_count, sizeof(*rows));
	size_t count = 0;
	for (size_t i = 0; i < graph->type_count; i++) {
		const uint64_t keys[] = { graph->types[i].bytes, graph->types[i].count, retained[i] };
		if (!heap->type_part || strcasestr(graph->types[i].name, heap->type_part))
			rows[count++] = (struct heap_row){ keys[heap->order], graph->types[i].name, i };
	}
	qsort(rows, count, sizeof(*rows), compare_rows);
	struct result_value *table = result_put(&result->root, "types", VALUE_LIST);
	for (size_t i = 0; i < MIN(count, heap->top ?: DEFAULT_ROW_LIMIT); i++) {
		const struct heap_type *type = &graph->types[rows[i].index];
		struct result_value *row = result_put(table, NULL, VALUE_RECORD);
		result_put(row, "type", VALUE_TEXT(type->name));
		result_put(row, "count", VALUE_COUNT(type->count));
		result_put(row, "bytes", VALUE_BYTES(type->bytes));
		result_put(row, "retainedBytes", VALUE_BYTES(retained[rows[i].index]));
		result_put_text_only(row, "share", VALUE_SHARE(type->bytes, graph->bytes));
		heap_paths_put(paths, graph, rows[i].index, row);
	}
	table->number = count - table->item_count;
	if (!count)
		result_show_line(result, SENTENCE("No type's name holds '{}'.", VALUE_TEXT(heap->type_part)));
	result_show_table(result, table, columns, SIZE_MAX);
	heap_show_paths(result, table);
}

static void put_roots(const struct heap_report *heap, const uint64_t *retained, struct result *result)
{
	static const struct result_column columns[] = { { "share", "Share", 8 },
							{ "retainedBytes", "Retained", 10 },
							{ "title", "Root, and the object that it holds", 0 },
							{ 0 } };
	const struct heap_graph *graph = &heap->graph;
	CLEANUP(freep) struct heap_row *rows = xcalloc(graph->root_count + 1, sizeof(*rows));
	CLEANUP(freep) bool *is_listed = xcalloc(graph->count, sizeof(*is_listed));
	size_t count = 0;
	for (size_t i = 0; i < graph->root_count; i++) {
		if (!is_listed[graph->roots[i].object])
			rows[count++] = (struct heap_row){ retained[i], graph->roots[i].title, i };
		is_listed[graph->roots[i].object] = true;
	}
	qsort(rows, count, sizeof(*rows), compare_rows);
	struct result_value *table = result_put(&result->root, "roots", VALUE_LIST);
	for (size_t i = 0; i < MIN(count, heap->top ?: MAX_ROOT_ROWS); i++) {
		const struct heap_type *type = &graph->types[graph->objects[graph->roots[rows[i].index].object].type];
		struct result_value *row = result_put(table, NULL, VALUE_RECORD);
		result_put(row, "root", VALUE_TEXT(rows[i].name));
		result_put(row, "type", VALUE_TEXT(type->name));
		result_put(row, "retainedBytes", VALUE_BYTES(rows[i].key));
		result_put_text_only(row, "share", VALUE_SHARE(rows[i].key, graph->bytes));
		result_put_text_only(row, "title",
				     SENTENCE("{} → {}", VALUE_TEXT(rows[i].name), VALUE_TEXT(type->brief)));
	}
	table->number = count - table->item_count;
	result_show_table(result, table, columns, SIZE_MAX);
}

static int see_pause(void *state, const struct trace_event *event)
{
	struct heap_report *heap = state;
	struct keyed_event keyed = trace_event_keyed(event);
	struct gc_pause pause;
	if (gc_pauses_feed(&heap->pauses, &keyed, &pause) == GC_STEP_PAUSE_ENDS &&
	    event->thread->process == heap->graph.process && pause.start_ns <= heap->graph.time_ns &&
	    event->time_ns >= heap->graph.time_ns)
		heap->pause_ns = pause.duration_ns;
	return 0;
}

static int begin(void *state, struct trace_scan *scan, struct error *err)
{
	struct heap_report *heap = state;
	while (heap->order_name && strcmp(heap->order_name, orders[heap->order]) != 0)
		if (++heap->order == ARRAY_SIZE(orders))
			return error_say(err, ERROR_INPUT, -EINVAL, "--by takes size, count or retained, but got '%s'",
					 heap->order_name);
	heap_graph_listen(&heap->graph, scan, true);
	trace_scan_add(scan, (struct trace_listener){ see_pause, heap, .roles = GC_PAUSE_ROLES });
	return 0;
}

static int finish(void *state, const struct trace_scan *scan, struct result *result, struct error *err)
{
	(void)scan;
	struct heap_report *heap = state;
	struct heap_graph *graph = &heap->graph;
	int rc = heap_check(graph, "", result, err);
	if (rc < 0)
		return rc;
	struct result_value *root = &result->root;
	struct result_value pid = *result_put(root, "pid", VALUE_PID(graph->process));
	result_put(root, "process", VALUE_TEXT(graph->process->name));
	result_put_pod(root, &graph->process->pod);
	struct result_value name = VALUE_TEXT(trace_process_label(graph->process));
	struct result_value count = *result_put(root, "count", VALUE_COUNT(graph->object_count));
	struct result_value bytes = *result_put(root, "bytes", VALUE_BYTES(graph->bytes));
	result_put(root, "complete", VALUE_TRUTH(graph->is_whole));
	result_put(root, "pauseMs", heap->pause_ns ? VALUE_TIME(heap->pause_ns) : VALUE_NULL);
	result_show_line(result, SENTENCE("Heap of {} ({}): {} in {} object{s} of {} type{s}", name, pid, bytes, count,
					  VALUE_COUNT(graph->type_count)));
	if (heap->pause_ns)
		result_show_line(result, SENTENCE("The snapshot paused it for {}.", VALUE_TIME(heap->pause_ns)));
	result_rests_on(result, graph->object_count, "objects", 0);
	CLEANUP(heap_paths_free) struct heap_paths paths = heap_paths_find(graph);
	struct heap_retention retention = heap_retention_find(graph);
	put_types(heap, &paths, retention.by_type, result);
	put_roots(heap, retention.by_root, result);
	free(retention.by_type);
	free(retention.by_root);
	return 0;
}

static void release(void *state)
{
	heap_graph_free(&((struct heap_report *)state)->graph);
	gc_pauses_free(&((struct heap_report *)state)->pauses);
}

static const struct analysis_parameter parameters[] = {
	{ "by", 0, PARAMETER_TEXT, "ORDER", "Rank the types by size (the default), count or retained",
	  offsetof(struct heap_report, order_name) },
	{ "type", 0, PARAMETER_TEXT, "TEXT", "Only the types whose name holds this",
	  offsetof(struct heap_report, type_part) },
	{ "top", 0, PARAMETER_ROW_LIMIT, "N", "Rows in each table (15 or 5); 0 for all",
	  offsetof(struct heap_report, top) },
	{ 0 },
};

const struct analysis heap_analysis = {
	.name = "heap",
	.description = "Ranks the types in a snapshot of a .NET heap, each with a chain from a root.",
	.parameters = parameters,
	.state_size = sizeof(struct heap_report),
	.begin = begin,
	.finish = finish,
	.release = release,
};
