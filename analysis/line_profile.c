#include "analysis/line_profile.h"

#include "analysis/unnamed_work.h"
#include "analysis/values.h"
#include "trace/symbol_source.h"

#define MAX_WARNED_MODULES 3

// A line in a function, or all the code of a function that has no line.
struct line_row {
	const struct trace_frame *frame;
	struct sample_sum self, total;
	struct sample_sum application; // Of the samples in which it is the innermost frame of the app's own code.
	const struct stack_sum *counted_for;
	const struct unnamed_work *work; // If the function has no name.
};

static int compare_places(const struct trace_frame *a, const struct trace_frame *b)
{
	return strcmp(a->text, b->text) ?: strcmp(a->file ?: "", b->file ?: "") ?: (a->line > b->line) - (a->line < b->line);
}

static int compare_self(const void *left, const void *right)
{
	const struct line_row *a = left, *b = right;
	return sample_sum_compare(a->self, b->self) ?: sample_sum_compare(a->application, b->application) ?:
	       sample_sum_compare(a->total, b->total) ?: compare_places(a->frame, b->frame);
}

static int compare_application(const void *left, const void *right)
{
	const struct line_row *a = left, *b = right;
	return sample_sum_compare(a->application, b->application) ?: compare_self(a, b);
}

// Returns how many rows it left at the start of the array, which has room for each frame.
static size_t sum_lines(const struct sample_profile *profile, struct line_row *rows)
{
	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct stack_sum *stack = &profile->stacks.rows[i];
		bool found_application = false;
		for (const struct trace_stack *node = stack->stack; node; node = node->caller) {
			struct line_row *row = &rows[node->frame->index];
			if (row->counted_for == stack)
				continue;
			row->counted_for = stack;
			row->frame = node->frame;
			sample_sum_add(&row->total, stack->sum);
			if (node == stack->stack)
				sample_sum_add(&row->self, stack->sum);
			if (!found_application && node->frame->is_app_code) {
				sample_sum_add(&row->application, stack->sum);
				found_application = true;
			}
		}
	}
	size_t count = 0;
	for (size_t i = 0; i < profile->function_count; i++)
		if (rows[i].frame)
			rows[count++] = rows[i];
	return count;
}

static void put_row(struct result_value *table, const struct line_row *row, struct sample_sum sum, uint64_t all,
		    enum metric_unit unit)
{
	struct result_value *record = result_put(table, NULL, VALUE_RECORD);
	result_put_frame(record, trace_frame_function(row->frame));
	result_put_line(record, row->frame);
	result_put(record, "inlined", VALUE_TRUTH(row->frame->is_inlined));
	result_put(record, "self", weight_value(row->self.weight, unit));
	result_put(record, "total", weight_value(row->total.weight, unit));
	result_put(record, "weight", weight_value(sum.weight, unit));
	result_put(record, "samples", VALUE_COUNT(sum.samples));
	result_put_text_only(record, "share", VALUE_SHARE(sum.weight, all));
	result_put_text_only(record, "totalShare", VALUE_SHARE(row->total.weight, all));
	CLEANUP(buffer_free) struct buffer title = { 0 };
	if (row->frame->line) {
		put_line_text(&title, row->frame);
		buffer_text(&title, "  ");
	}
	if (row->work)
		unnamed_work_put(row->work, row->total, record, &title);
	else
		buffer_printf(&title, "%s%s", trace_frame_title(row->frame),
			      row->frame->is_inlined ? " (inlined)" : "");
	result_put_text_only(record, "title", VALUE_TEXT(buffer_string(&title)));
}

static void show_table(struct result *result, struct result_value *table, const char *share, const char *title)
{
	const struct result_column columns[] = {
		{ "share", share, 8 },
		{ "weight", NULL, 10 },
		{ "totalShare", "Total", 8 },
		{ "title", title, 0 },
		{ 0 },
	};
	result_show_table(result, table, columns, SIZE_MAX);
}

void line_profile_put(const struct sample_profile *profile, enum metric_unit unit, size_t row_limit,
		      struct result *result)
{
	CLEANUP(freep) struct line_row *rows = xcalloc(profile->function_count + 1, sizeof(*rows));
	size_t count = sum_lines(profile, rows);
	CLEANUP(unnamed_works_free) struct unnamed_works works = unnamed_works_find(profile);
	for (size_t i = 0; i < count; i++)
		rows[i].work = works.by_frame[trace_frame_function(rows[i].frame)->index];

	struct result_value *by_self = result_put(&result->root, "byLine", VALUE_LIST);
	qsort(rows, count, sizeof(*rows), compare_self);
	for (size_t i = 0; i < MIN(count, row_limit); i++)
		put_row(by_self, &rows[i], rows[i].self, profile->all.weight, unit);
	by_self->number = count - by_self->item_count;

	struct result_value *by_application = result_put(&result->root, "byApplicationLine", VALUE_LIST);
	qsort(rows, count, sizeof(*rows), compare_application);
	for (size_t i = 0; i < count && (rows[i].application.weight || rows[i].application.samples); i++) {
		if (i < row_limit)
			put_row(by_application, &rows[i], rows[i].application, profile->all.weight, unit);
		else
			by_application->number++;
	}
	show_table(result, by_application, "Share", "Line of the app, with the other code that it calls");
	show_table(result, by_self, "Self", "Line");
}

// Without an app of .NET, the code that the user asks about is likely to be in the hottest native module.
static const char *hottest_native_module(const struct sample_profile *profile)
{
	CLEANUP(map_free) struct map weights = { 0 };
	const char *hottest = NULL;
	uintptr_t most = 0;
	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct stack_sum *row = &profile->stacks.rows[i];
		if (!row->stack || row->stack->frame->kind != FRAME_NATIVE || !row->sum.weight)
			continue;
		const char *module = row->stack->frame->module;
		uintptr_t weight = (uintptr_t)map_get(&weights, (uintptr_t)module) + row->sum.weight;
		map_put(&weights, (uintptr_t)module, (void *)weight);
		if (weight > most) {
			most = weight;
			hottest = module;
		}
	}
	return hottest;
}

void line_profile_warn(struct trace *trace, const struct sample_profile *profile, struct result *result)
{
	size_t count, lacking = 0;
	CLEANUP(freep) struct module_lines *modules = trace_list_module_lines(trace, &count);
	const char *hottest = count && modules[0].is_app_code ? NULL : hottest_native_module(profile);
	bool any_has_lines = false;
	for (size_t i = 0; i < count; i++) {
		any_has_lines |= modules[i].has_lines;
		if ((modules[i].is_app_code || modules[i].module == hottest) && !modules[i].has_lines &&
		    !modules[i].has_warning && lacking++ < MAX_WARNED_MODULES)
			result_warn(result, SENTENCE("{} has no lines: {}.", VALUE_TEXT(modules[i].module),
						     VALUE_TEXT(modules[i].detail)));
	}
	if (lacking > MAX_WARNED_MODULES)
		result_warn(result, SENTENCE("{} more of the app's modules have no lines; rec-trace info says why.",
					     VALUE_COUNT(lacking - MAX_WARNED_MODULES)));
	else if (!lacking && !any_has_lines)
		result_warn(result, VALUE_TEXT("No module has lines; rec-trace info says why."));
}

void line_profile_put_modules(struct trace *trace, size_t row_limit, struct result *result)
{
	static const struct result_column columns[] = { { "found", "Lines", 8 }, { "title", "Module", 0 }, { 0 } };
	size_t count;
	CLEANUP(freep) struct module_lines *modules = trace_list_module_lines(trace, &count);
	struct result_value *table = result_put(&result->root, "lines", VALUE_LIST);
	for (size_t i = 0; i < count; i++) {
		const struct module_lines *module = &modules[i];
		struct result_value *row = result_put(table, NULL, VALUE_RECORD);
		result_put(row, "module", VALUE_TEXT(module->module));
		result_put(row, "kind", VALUE_TEXT(frame_kind_name(module->kind)));
		result_put(row, "found", VALUE_TRUTH(module->has_lines));
		result_put(row, "from", VALUE_TEXT(module->has_lines ? module->detail : NULL));
		result_put(row, "reason", VALUE_TEXT(module->has_lines ? NULL : module->detail));
		// An app's launcher has the name of its assembly.
		bool is_launcher = false;
		for (size_t j = 0; j < count && modules[j].is_app_code; j++)
			is_launcher |= module->kind == FRAME_NATIVE && strcmp(modules[j].module, module->module) == 0;
		result_put_text_only(
			row, "title",
			SENTENCE("{}{}: {}{}", VALUE_TEXT(module->module), VALUE_TEXT(is_launcher ? " (native)" : ""),
				 VALUE_TEXT(module->has_lines ? "from " : ""), VALUE_TEXT(module->detail)));
	}
	result_show_table(result, table, columns, row_limit);
}
