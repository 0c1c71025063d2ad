// calls: how often each function of --calls ran, how long it took, who called it, and its slowest calls.
#include "analysis/analysis.h"
#include "analysis/longest.h"
#include "analysis/place_sums.h"
#include "analysis/pods.h"
#include "analysis/values.h"
#include "base/compare.h"
#include "base/text.h"
#include "trace/function_calls.h"
#include "trace/functions.h"

#define DEFAULT_SLOWEST_LIMIT 10
#define DEFAULT_CALLER_LIMIT 5

struct caller_sum {
	const struct trace_frame *place;
	uint64_t count, total_ns;
};

struct called_function {
	const char *function, *parameters;
	const struct trace_process *process;
	const struct trace_frame *frame;
	uint64_t count, threw, total_ns, cpu_ns;
	uint64_t *durations; // Of the calls that were timed.
	size_t timed, capacity;
	struct map callers;
};

struct slow_call {
	struct longest_key key;
	struct function_call call;
	const struct called_function *called;
};

struct calls_verb {
	size_t top;
	struct map functions;
	struct longest slowest;
};

static void add_call(void *state, const struct function_call *call)
{
	struct calls_verb *verb = state;
	const struct trace_process *process = call->thread->process;
	struct called_function *called = map_find_or_add(
		&verb->functions,
		hash_pair(hash_pair(process->index, (uintptr_t)call->function), (uintptr_t)call->parameters),
		sizeof(*called));
	called->function = call->function;
	called->parameters = call->parameters;
	called->process = process;
	called->frame = called->frame ?: call->frame;
	called->count++;
	called->threw += call->outcome == CALL_THREW;
	uint64_t own_ns = call->is_recursive ? 0 : call->duration_ns;
	called->total_ns += own_ns;
	called->cpu_ns += call->is_recursive ? 0 : call->cpu_ns;
	const struct trace_frame *place = call->callers ? call->callers->frame : NULL;
	struct caller_sum *caller = map_find_or_add(&called->callers, (uintptr_t)place, sizeof(*caller));
	*caller = (struct caller_sum){ place, caller->count + 1, caller->total_ns + own_ns };
	if (call->outcome == CALL_UNTIMED)
		return;
	*ARRAY_PUSH(called->durations, called->timed, called->capacity) = call->duration_ns;
	if (!call->is_recursive) // One slow call would fill the list with its own levels.
		longest_add(&verb->slowest,
			    &(struct slow_call){ { call->duration_ns, call->start_ns }, *call, called });
}

static int begin(void *state, struct trace_scan *scan, struct error *err)
{
	(void)err;
	struct calls_verb *verb = state;
	verb->slowest = (struct longest){ .item_size = sizeof(struct slow_call),
					  .limit = MIN(verb->top ?: DEFAULT_SLOWEST_LIMIT, LONGEST_DEFAULT_LIMIT) };
	function_calls_listen(scan, add_call, verb);
	return 0;
}

static int compare_callers(const void *left, const void *right)
{
	const struct caller_sum *a = *(void *const *)left, *b = *(void *const *)right;
	return compare_u64(&b->total_ns, &a->total_ns)
		       ?: compare_u64(&b->count, &a->count)
		       ?: (a->place ? (int)a->place->index : -1) - (b->place ? (int)b->place->index : -1);
}

static int compare_functions(const void *left, const void *right)
{
	const struct called_function *a = *(void *const *)left, *b = *(void *const *)right;
	return compare_u64(&b->total_ns, &a->total_ns)
		       ?: strcmp(a->function, b->function)
		       ?: strcmp(a->parameters, b->parameters) ?: (int)(a->process->index - b->process->index);
}

// A new array.
static void **sort_values(const struct map *map, int (*compare)(const void *, const void *))
{
	void **values = xcalloc(map->count + 1, sizeof(*values)), *value;
	size_t count = 0;
	MAP_FOR_EACH(value, map)
		values[count++] = value;
	qsort(values, count, sizeof(*values), compare);
	return values;
}

static struct result_value percentile(const struct called_function *called, unsigned percent)
{
	return called->timed ? VALUE_TIME(called->durations[(called->timed * percent + 99) / 100 - 1]) : VALUE_NULL;
}

// Adds `function`, as other verbs spell it, and `pid`. Returns the title.
static struct result_value put_function(struct result_value *record, const struct called_function *called)
{
	const char *mark = strchr(called->function, '!');
	CLEANUP(freep) char *own = xasprintf("%s%s", mark ? mark + 1 : called->function, called->parameters);
	result_put(record, "function", VALUE_TEXT(called->frame ? called->frame->function : own));
	result_put(record, "pid", VALUE_PID(called->process));
	result_put_pod(record, &called->process->pod);
	return *result_put_text_only(record, "title",
				     SENTENCE("{}{}", VALUE_TEXT(called->function), VALUE_TEXT(called->parameters)));
}

static struct result_value *put_method(struct result_value *table, struct called_function *called, size_t caller_limit)
{
	if (called->timed)
		qsort(called->durations, called->timed, sizeof(*called->durations), compare_u64);
	struct result_value *row = result_put(table, NULL, VALUE_RECORD);
	put_function(row, called);
	result_put(row, "count", VALUE_COUNT(called->count));
	result_put(row, "threw", VALUE_COUNT(called->threw));
	result_put(row, "untimed", VALUE_COUNT(called->count - called->timed));
	result_put(row, "totalMs", VALUE_TIME(called->total_ns));
	result_put(row, "cpuMs", VALUE_TIME(called->cpu_ns));
	result_put(row, "p50Ms", percentile(called, 50));
	result_put(row, "p99Ms", percentile(called, 99));
	result_put(row, "maxMs", percentile(called, 100));
	struct result_value *callers = result_put(row, "callers", VALUE_LIST);
	CLEANUP(freep) void **sums = sort_values(&called->callers, compare_callers);
	for (size_t i = 0; i < MIN(called->callers.count, caller_limit); i++) {
		const struct caller_sum *sum = sums[i];
		struct result_value *caller = result_put(callers, NULL, VALUE_RECORD);
		result_put_place(caller, sum->place);
		result_put(caller, "count", VALUE_COUNT(sum->count));
		result_put(caller, "totalMs", VALUE_TIME(sum->total_ns));
	}
	callers->number = called->callers.count - callers->item_count;
	return callers;
}

static void put_slowest(struct calls_verb *verb, struct result *result)
{
	static const struct result_column columns[] = { { "durationMs", "Duration", 10 }, { "cpu", "On CPU", 10 },
							{ "startMs", "At", 10 },	  { "tid", "TID", 8 },
							{ "story", "Slowest calls", 0 },  { 0 } };
	longest_finish(&verb->slowest);
	struct result_value *table = result_put(&result->root, "slowest", VALUE_LIST);
	for (size_t i = 0; i < verb->slowest.count; i++) {
		const struct slow_call *slow = (const struct slow_call *)verb->slowest.items + i;
		const struct function_call *call = &slow->call;
		bool threw = call->outcome == CALL_THREW;
		struct result_value *row = result_put(table, NULL, VALUE_RECORD);
		struct result_value title = put_function(row, slow->called);
		result_put(row, "tid", VALUE_INTEGER(call->thread->tid));
		result_put(row, "startMs", VALUE_TIME(call->start_ns));
		result_put(row, "durationMs", VALUE_TIME(call->duration_ns));
		result_put(row, "cpuMs", threw ? VALUE_NULL : VALUE_TIME(call->cpu_ns));
		result_put_text_only(row, "cpu", threw ? VALUE_TEXT("threw") : VALUE_TIME(call->cpu_ns));
		result_put(row, "threw", VALUE_TRUTH(threw));
		struct result_value *stack = result_put(row, "stack", VALUE_LIST);
		for (const struct trace_stack *node = call->callers; node; node = node->caller)
			result_put_place(result_put(stack, NULL, VALUE_RECORD), node->frame);
		CLEANUP(buffer_free) struct buffer place = { 0 };
		put_place_text(&place, stack_app_place(call->callers) ?: call->callers ? call->callers->frame : NULL);
		result_put_text_only(row, "story", SENTENCE("{} from {}", title, VALUE_TEXT(buffer_string(&place))));
	}
	result_show_table(result, table, columns, SIZE_MAX);
}

// What the recorder has said of the functions. Kinds that begin so are all about --calls.
static void repeat_gaps(const struct trace *trace, struct result *result)
{
	const struct trace_contents *contents = trace_contents(trace);
	for (size_t i = 0; i < contents->gap_count; i++)
		if (text_starts_with(contents->gaps[i].kind, "call"))
			result_warn(result, VALUE_TEXT(contents->gaps[i].text));
}

static int finish(void *state, const struct trace_scan *scan, struct result *result, struct error *err)
{
	static const struct result_column columns[] = {
		{ "count", "Calls", 9 },   { "threw", "Threw", 6 },    { "totalMs", "Total", 10 },
		{ "cpuMs", "On CPU", 10 }, { "p50Ms", "p50", 9 },      { "p99Ms", "p99", 9 },
		{ "maxMs", "Max", 9 },	   { "title", "Function", 0 }, { 0 }
	};
	static const struct result_column caller_columns[] = {
		{ "count", "Calls", 9 }, { "totalMs", "Total", 10 }, { "place", "Called from", 0 }, { 0 }
	};
	(void)err;
	struct calls_verb *verb = state;
	trace_join_functions(scan->trace);
	CLEANUP(freep) void **functions = sort_values(&verb->functions, compare_functions);
	size_t count = verb->functions.count;
	uint64_t call_count = 0, untimed = 0;
	for (size_t i = 0; i < count; i++) {
		const struct called_function *called = functions[i];
		call_count += called->count;
		untimed += called->count - called->timed;
	}
	result_put(&result->root, "calls", VALUE_COUNT(call_count));
	result_rests_on(result, call_count, "calls", 0);
	result_show_line(result,
			 SENTENCE("{} call{s} of {} function{s} during {}", VALUE_COUNT(call_count), VALUE_COUNT(count),
				  VALUE_TIME(trace_scope_ns_with(scan->scope, scan->trace, NEED_FUNCTION_CALLS))));
	repeat_gaps(scan->trace, result);
	if (untimed)
		result_warn(result, SENTENCE("The times leave out {} call{s} whose exit was not seen: still running at "
					     "the end, or in code that had no breakpoint there at the time.",
					     VALUE_COUNT(untimed)));
	struct result_value *table = result_put(&result->root, "methods", VALUE_LIST);
	CLEANUP(freep) struct result_value **callers = xcalloc(count + 1, sizeof(*callers));
	for (size_t i = 0; i < count; i++)
		callers[i] = put_method(table, functions[i], verb->top ?: DEFAULT_CALLER_LIMIT);
	result_show_table(result, table, columns, verb->top ?: DEFAULT_ROW_LIMIT);
	put_slowest(verb, result);
	for (size_t i = 0; i < MIN(count, verb->top ?: DEFAULT_CALLER_LIMIT); i++) {
		const struct called_function *called = functions[i];
		result_show_section(result, SENTENCE("{} in {} ({})", *result_get(table->items[i], "title"),
						     VALUE_TEXT(trace_process_label(called->process)),
						     VALUE_PID(called->process)));
		result_show_table(result, callers[i], caller_columns, SIZE_MAX);
	}
	return 0;
}

static void release(void *state)
{
	struct calls_verb *verb = state;
	struct called_function *called;
	MAP_FOR_EACH(called, &verb->functions) {
		free(called->durations);
		map_free_with_values(&called->callers);
	}
	map_free_with_values(&verb->functions);
	longest_free(&verb->slowest);
}

static const struct analysis_parameter parameters[] = {
	{ "top", 'n', PARAMETER_ROW_LIMIT, "N", "Rows in each table; 0 for all", offsetof(struct calls_verb, top) },
	{ 0 },
};

const struct analysis calls_analysis = {
	.name = "calls",
	.description = "Counts and times the calls that --calls recorded, and shows the slowest with their callers.",
	.parameters = parameters,
	.needs = NEED_FUNCTION_CALLS,
	.follows_root = true,
	.state_size = sizeof(struct calls_verb),
	.begin = begin,
	.finish = finish,
	.release = release,
};
