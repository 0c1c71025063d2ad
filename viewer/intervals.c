#include "viewer/intervals.h"

#include "trace/function_calls.h"
#include "trace/needs.h"
#include "trace/span_tree.h"

#define MAX_INTERVALS 300000

// `key` stands for the name.
static void add(struct page_intervals *intervals, uint64_t key, const char *name, struct page_interval interval)
{
	intervals->are_too_many |= intervals->count == MAX_INTERVALS;
	if (intervals->are_too_many) {
		intervals->count = 0;
		return;
	}
	if (!map_get(&intervals->name_numbers, key)) {
		*ARRAY_PUSH(intervals->names, intervals->name_count, intervals->name_capacity) = xstrdup(name);
		map_put(&intervals->name_numbers, key, (void *)(uintptr_t)intervals->name_count);
	}
	interval.name = (uintptr_t)map_get(&intervals->name_numbers, key) - 1;
	*ARRAY_PUSH(intervals->items, intervals->count, intervals->capacity) = interval;
}

void page_intervals_add_requests(struct page_intervals *intervals, const struct trace *trace,
				 const struct trace_scope *scope)
{
	static const enum interval_ending endings[] = { [REQUEST_ENDED] = INTERVAL_ENDED,
							[REQUEST_OPEN] = INTERVAL_OPEN,
							[REQUEST_END_UNKNOWN] = INTERVAL_END_UNKNOWN };
	CLEANUP(freep) bool *has_process = trace_scope_processes(scope, trace);
	const struct trace_requests *requests = trace_requests(trace);
	for (size_t i = 0; i < requests->count; i++) {
		const struct trace_request *request = &requests->items[i];
		const struct trace_route *route = request->route;
		if (!has_process[route->process->index] || !trace_scope_has_request(scope, request) ||
		    request->began_before || request->end_ns < scope->from_ns || request->start_ns >= scope->to_ns)
			continue;
		add(intervals, route->index, route->title,
		    (struct page_interval){ request->start_ns, request->end_ns - request->start_ns, request->weight,
					    .process = route->process->index, .thread = -1, .parent = -1,
					    .ending = request->is_cut ? INTERVAL_CUT : endings[request->ending],
					    .has_failed = trace_request_has_failed(request) });
	}
}

int page_intervals_add_spans(struct page_intervals *intervals, struct trace *trace, const struct trace_scope *scope,
			     struct error *err)
{
	CLEANUP(span_tree_free) struct span_tree tree = { .trace = trace };
	int rc = span_tree_build(&tree, scope, err);
	if (rc < 0)
		return rc;
	CLEANUP(freep) int32_t *nearest = xcalloc(tree.count + 1, sizeof(*nearest)); // Itself or an ancestor.
	for (size_t i = 0; i < tree.count; i++) {
		const struct trace_span *span = &tree.items[i];
		int32_t parent = nearest[i] = span->parent == NO_SPAN ? -1 : nearest[span->parent];
		uint64_t start_ns = span->start_ns, end_ns = span->end_ns;
		if (!span->is_in_scope || !span->is_selected || span->ending == SPAN_END_UNKNOWN ||
		    !trace_scope_clip(scope, &start_ns, &end_ns))
			continue;
		nearest[i] = (int32_t)intervals->count;
		add(intervals, hash_pair((uintptr_t)span->source, (uintptr_t)span->name), span->name,
		    (struct page_interval){ span->start_ns, span->duration_ns, 1,
					    .process = span->thread->process->index,
					    .thread = (int32_t)span->thread->index, .parent = parent,
					    .ending = span->ending == SPAN_OPEN ? INTERVAL_OPEN : INTERVAL_ENDED,
					    .has_failed = span->is_error, .lacks_outcome = !span->has_outcome });
	}
	return 0;
}

static void add_call(void *intervals, const struct function_call *call)
{
	uint32_t process = call->thread->process->index;
	bool is_timed = call->outcome != CALL_UNTIMED;
	CLEANUP(freep) char *title = xasprintf("%s%s", call->function, call->parameters);
	add(intervals, hash_pair(hash_pair(process, (uintptr_t)call->function), (uintptr_t)call->parameters), title,
	    (struct page_interval){ call->start_ns, call->duration_ns, 1, .process = process,
				    .thread = (int32_t)call->thread->index, .parent = -1,
				    .ending = is_timed ? INTERVAL_ENDED : INTERVAL_END_UNKNOWN,
				    .has_failed = call->outcome == CALL_THREW, .is_recursive = call->is_recursive });
}

void page_intervals_listen_to_calls(struct page_intervals *intervals, struct trace_scan *scan)
{
	function_calls_listen(scan, add_call, intervals);
}

void page_intervals_write(const struct page_intervals *intervals, struct json *json, const char *key)
{
	const struct page_interval *items = intervals->items;
	size_t count = intervals->count;
	json_begin_object(json, key);
	json_bool(json, "areTooMany", intervals->are_too_many);
	json_begin_array(json, "names");
	for (size_t i = 0; i < intervals->name_count; i++)
		page_put_text(json, NULL, intervals->names[i]);
	json_end_array(json);
	JSON_COLUMN(json, "name", i, count, items[i].name);
	JSON_COLUMN(json, "startStepNs", i, count, items[i].start_ns - (i ? items[i - 1].start_ns : 0));
	JSON_COLUMN(json, "durationNs", i, count, items[i].duration_ns);
	JSON_COLUMN(json, "process", i, count, items[i].process);
	JSON_COLUMN(json, "thread", i, count, items[i].thread);
	JSON_COLUMN(json, "parentBefore", i, count, items[i].parent < 0 ? 0 : (int64_t)i - items[i].parent);
	JSON_COLUMN(json, "ending", i, count, items[i].ending);
	JSON_COLUMN(json, "failed", i, count, items[i].lacks_outcome ? -1 : items[i].has_failed);
	JSON_COLUMN(json, "recursive", i, count, items[i].is_recursive);
	json_begin_array(json, "weight");
	for (size_t i = 0; i < count; i++)
		json_real(json, NULL, items[i].weight);
	json_end_array(json);
	json_end_object(json);
}

void page_intervals_free(struct page_intervals *intervals)
{
	for (size_t i = 0; i < intervals->name_count; i++)
		free(intervals->names[i]);
	free(intervals->names);
	free(intervals->items);
	map_free(&intervals->name_numbers);
}
