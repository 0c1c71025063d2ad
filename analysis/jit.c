// The verb `jit`.
#include "analysis/jit_stats.h"
#include "analysis/place_sums.h"
#include "analysis/pods.h"
#include "analysis/values.h"
#include "events/csharp_name.h"
#include "trace/functions.h"

// The columns of a struct jit_sum.
// clang-format off
#define SUM_COLUMNS \
	{ "timeMs", "JIT time", 10 }, { "count", "Methods", 8 }, { "foregroundMs", "Foreground", 11 }, \
	{ "backgroundMs", "Background", 11 }, { "nativeBytes", "Code", 10 }, { "pid", "PID", 8 }
// clang-format on

struct jit_report {
	size_t top;
	struct jit_stats stats;
};

struct named_sum {
	const struct trace_process *process;
	const char *name;
	struct jit_sum sum;
};

struct named_sums {
	struct named_sum *rows;
	size_t count, capacity;
};

static size_t row_limit(const struct jit_report *report)
{
	return report->top ?: DEFAULT_ROW_LIMIT;
}

static int begin(void *state, struct trace_scan *scan, struct error *err)
{
	(void)err;
	struct jit_report *report = state;
	report->stats.compilation_limit = MAX(report->top, LONGEST_DEFAULT_LIMIT);
	jit_stats_listen(&report->stats, scan);
	return 0;
}

static int compare_files(const void *left, const void *right)
{
	const struct compilation *a = *(const struct compilation *const *)left,
				 *b = *(const struct compilation *const *)right;
	return (a->file > b->file) - (a->file < b->file) ?: (a > b) - (a < b);
}

// Gives each compilation's function, by the compilation's address. In a set, every change of the file reads that file
// again, so they are looked up file by file.
static struct map find_functions(struct trace *trace, const struct compilation **compilations, size_t count)
{
	struct map functions = { 0 };
	qsort(compilations, count, sizeof(*compilations), compare_files);
	for (size_t i = 0; i < count; i++) {
		const struct compilation *one = compilations[i];
		map_put(&functions, (uintptr_t)one,
			(void *)trace_function_at(trace, one->file, one->thread->process, one->address,
						  one->key.start_ns + one->key.duration_ns));
	}
	return functions;
}

static struct map find_longest_functions(struct trace *trace, const struct longest *longest)
{
	CLEANUP(freep) const struct compilation **all = xcalloc(longest->count + 1, sizeof(*all));
	for (size_t i = 0; i < longest->count; i++)
		all[i] = (const struct compilation *)longest->items + i;
	return find_functions(trace, all, longest->count);
}

static struct map find_first_functions(struct trace *trace, const struct map *groups)
{
	CLEANUP(freep) const struct compilation **firsts = xcalloc(groups->count + 1, sizeof(*firsts));
	size_t count = 0;
	const struct jit_group *group;
	MAP_FOR_EACH(group, groups)
		firsts[count++] = &group->first;
	return find_functions(trace, firsts, count);
}

static void put_sum(struct result_value *record, const struct jit_sum *sum)
{
	result_put(record, "count", VALUE_COUNT(sum->count));
	result_put(record, "timeMs", VALUE_TIME(sum->time_ns));
	result_put(record, "foregroundMs", VALUE_TIME(sum->time_ns - sum->background_ns));
	result_put(record, "backgroundMs", VALUE_TIME(sum->background_ns));
	result_put(record, "backgroundCount", VALUE_COUNT(sum->background_count));
	result_put(record, "ilBytes", VALUE_BYTES(sum->il_bytes));
	result_put(record, "nativeBytes", VALUE_BYTES(sum->native_bytes));
}

static int compare_sums(const void *left, const void *right)
{
	const struct named_sum *a = left, *b = right;
	return sample_sum_compare((struct sample_sum){ a->sum.time_ns, a->sum.count },
				  (struct sample_sum){ b->sum.time_ns, b->sum.count })
		       ?: (a->process->index > b->process->index) - (a->process->index < b->process->index)
		       ?: strcmp(a->name, b->name);
}

// Sorts and frees the sums. Their names go under name_key.
static struct result_value *put_sums(struct result *result, const char *key, struct named_sums *sums,
				     const char *name_key)
{
	struct result_value *table = result_put(&result->root, key, VALUE_LIST);
	if (sums->count)
		qsort(sums->rows, sums->count, sizeof(*sums->rows), compare_sums);
	for (size_t i = 0; i < sums->count; i++) {
		struct result_value *row = result_put(table, NULL, VALUE_RECORD);
		result_put(row, "pid", VALUE_PID(sums->rows[i].process));
		result_put_pod(row, &sums->rows[i].process->pod);
		result_put(row, name_key, VALUE_TEXT(sums->rows[i].name));
		put_sum(row, &sums->rows[i].sum);
	}
	free(sums->rows);
	*sums = (struct named_sums){ 0 };
	return table;
}

static void put_processes(const struct jit_report *report, const struct trace *trace, struct result *result)
{
	static const struct result_column columns[] = { SUM_COLUMNS, { "name", "Process", 0 }, { 0 } };
	const struct trace_contents *contents = trace_contents(trace);
	struct named_sums sums = { 0 };
	struct jit_sum all = { 0 };
	for (size_t i = 0; i < contents->process_count; i++) {
		const struct jit_sum *sum = &report->stats.processes[i];
		jit_sum_add(&all, sum);
		if (sum->count)
			*ARRAY_PUSH(sums.rows, sums.count, sums.capacity) =
				(struct named_sum){ contents->processes[i], contents->processes[i]->name, *sum };
	}
	put_sum(&result->root, &all);
	result_put(&result->root, "untimedCount", VALUE_COUNT(report->stats.untimed_count));
	result_rests_on(result, all.count, "compilations", 0);
	if (report->stats.untimed_count)
		result_warn(result, SENTENCE("The start of {} of the compilations is not in the trace, so their time "
					     "is missing. --profile jit records it.",
					     VALUE_COUNT(report->stats.untimed_count)));
	result_show_table(result, put_sums(result, "processes", &sums, "name"), columns, row_limit(report));
}

static void put_groups(const struct jit_report *report, struct trace *trace, struct result *result)
{
	static const struct result_column tier_columns[] = { SUM_COLUMNS, { "tier", "Tier", 0 }, { 0 } };
	static const struct result_column assembly_columns[] = { SUM_COLUMNS, { "assembly", "Assembly", 0 }, { 0 } };
	struct named_sums sums = { 0 };
	const struct jit_group *group;
	MAP_FOR_EACH(group, &report->stats.tiers)
		*ARRAY_PUSH(sums.rows, sums.count, sums.capacity) =
			(struct named_sum){ group->first.thread->process, group->first.tier, group->sum };
	result_show_table(result, put_sums(result, "tiers", &sums, "tier"), tier_columns, row_limit(report));

	// Modules can share a name: an assembly that is loaded again and again, or those that the trace does not name.
	CLEANUP(map_free) struct map row_numbers = { 0 };
	CLEANUP(map_free) struct map functions = find_first_functions(trace, &report->stats.modules);
	MAP_FOR_EACH(group, &report->stats.modules) {
		const struct trace_process *process = group->first.thread->process;
		const struct trace_frame *function = map_get(&functions, (uintptr_t)&group->first);
		const char *name = csharp_module_title(function->module);
		uint64_t key = hash_pair(process->index, (uintptr_t)name);
		size_t number = (uintptr_t)map_get(&row_numbers, key);
		if (!number) {
			*ARRAY_PUSH(sums.rows, sums.count, sums.capacity) = (struct named_sum){ process, .name = name };
			number = sums.count;
			map_put(&row_numbers, key, (void *)number);
		}
		jit_sum_add(&sums.rows[number - 1].sum, &group->sum);
	}
	result_show_table(result, put_sums(result, "assemblies", &sums, "assembly"), assembly_columns,
			  row_limit(report));
}

static void put_callers(const struct jit_report *report, struct result *result)
{
	static const struct result_column columns[] = {
		{ "foregroundMs", "Foreground", 10 },
		{ "count", "Methods", 8 },
		{ "pid", "PID", 8 },
		{ "place", "Waited for by", 0 },
		{ 0 },
	};
	CLEANUP(place_sums_free) struct place_sums places = place_sums_create(&report->stats.callers, false);
	struct result_value *table = result_put(&result->root, "callers", VALUE_LIST);
	for (size_t i = 0; i < MIN(places.count, row_limit(report)); i++) {
		struct result_value *row = result_put(table, NULL, VALUE_RECORD);
		result_put(row, "pid", VALUE_PID(places.rows[i].process));
		result_put(row, "count", VALUE_COUNT(places.rows[i].sum.samples));
		result_put(row, "foregroundMs", VALUE_TIME(places.rows[i].sum.weight));
		result_put_place(row, places.rows[i].place);
	}
	table->number = places.count - table->item_count;
	result_show_table(result, table, columns, SIZE_MAX);
}

static void put_methods(const struct jit_report *report, const struct map *functions, struct result *result)
{
	static const struct result_column columns[] = {
		{ "timeMs", "JIT time", 10 }, { "startMs", "At", 10 },	{ "tier", "Tier", 27 },
		{ "pid", "PID", 8 },	      { "title", "Method", 0 }, { 0 },
	};
	const struct longest *longest = &report->stats.compilations;
	struct result_value *table = result_put(&result->root, "methods", VALUE_LIST);
	for (size_t i = 0; i < longest->count; i++) {
		const struct compilation *compilation = (const struct compilation *)longest->items + i;
		const struct trace_frame *function = map_get(functions, (uintptr_t)compilation);
		struct result_value *row = result_put(table, NULL, VALUE_RECORD);
		result_put(row, "pid", VALUE_PID(compilation->thread->process));
		result_put(row, "module", VALUE_TEXT(function->module));
		result_put(row, "function", VALUE_TEXT(function->function));
		result_put_text_only(row, "title", VALUE_TEXT(trace_frame_title(function)));
		result_put(row, "tier", VALUE_TEXT(compilation->tier));
		result_put(row, "background", VALUE_TRUTH(compilation->is_background));
		result_put(row, "dynamic", VALUE_TRUTH(compilation->is_dynamic));
		result_put(row, "startMs", VALUE_TIME(compilation->key.start_ns));
		result_put(row, "timeMs", VALUE_TIME(compilation->key.duration_ns));
		result_put(row, "ilBytes", VALUE_BYTES(compilation->il_bytes));
		result_put(row, "nativeBytes", VALUE_BYTES(compilation->native_bytes));
	}
	table->number = longest->added_count - longest->count;
	result_put(&result->root, "methodsLeftOut", VALUE_COUNT(table->number));
	result_show_table(result, table, columns, row_limit(report));
}

static int finish(void *state, const struct trace_scan *scan, struct result *result, struct error *err)
{
	(void)err;
	const struct jit_report *report = state;
	// Only the functions that are known by then get their titles.
	CLEANUP(map_free) struct map functions = find_longest_functions(scan->trace, &report->stats.compilations);
	trace_join_functions(scan->trace);
	put_processes(report, scan->trace, result);
	put_groups(report, scan->trace, result);
	put_callers(report, result);
	put_methods(report, &functions, result);
	return 0;
}

static void release(void *state)
{
	jit_stats_free(&((struct jit_report *)state)->stats);
}

static const struct analysis_parameter parameters[] = {
	{ "top", 'n', PARAMETER_ROW_LIMIT, "N", "Rows in each table (15); 0 for all",
	  offsetof(struct jit_report, top) },
	{ 0 },
};

const struct analysis jit_analysis = {
	.name = "jit",
	.description = "Shows what the JIT compiled, at which tier, how long it took and who waited for it.",
	.parameters = parameters,
	.follows_root = true,
	.needs = NEED_JIT,
	.state_size = sizeof(struct jit_report),
	.begin = begin,
	.finish = finish,
	.release = release,
};
