#include "analysis/call_tree_report.h"

#include "analysis/values.h"
#include "base/text.h"

#define MAX_SHOWN_SITES 3
#define MAX_INDENTS 16 // Deeper rows start with their number of forks instead.
// A chain keeps this many rows at each of its ends, and is shortened if that saves a few.
#define CHAIN_END_ROWS 2
#define LEAST_SKIPPED_ROWS 5
#define CHAIN_LEAK_PERCENT 10 // How much of its weight may leave a chain on the way.
#define TRIFLING_PERCENT 1    // Of the root's weight.

struct tree_report {
	const struct call_tree *tree;
	enum metric_unit unit;
	uint64_t all_weight;
	bool shows_all;
	struct result_value *text_table;
	size_t *ends; // By row: the index after its last descendant.
	struct buffer title;
};

static const char *marker_of(const struct call_tree *tree, const struct call_row *row)
{
	if (row->kind == CALL_ROW_OTHERS)
		return "[others]";
	return tree->goes_up ? "[no caller]" : row->level == 1 && !tree->rows->function ? "[no stack]" : "[self]";
}

static void put_sum(const struct tree_report *report, struct result_value *record, struct sample_sum sum)
{
	result_put(record, "weight", weight_value(sum.weight, report->unit));
	result_put(record, "samples", VALUE_COUNT(sum.samples));
}

static void put_sites(const struct tree_report *report, struct result_value *record, const char *key,
		      struct call_sites sites)
{
	struct result_value *list = sites.count ? result_put(record, key, VALUE_LIST) : NULL;
	for (size_t i = sites.first; i < sites.first + sites.count; i++) {
		struct result_value *site = result_put(list, NULL, VALUE_RECORD);
		result_put_line(site, report->tree->sites[i].frame);
		put_sum(report, site, report->tree->sites[i].sum);
	}
}

static void put_row(const struct tree_report *report, const struct call_row *row, struct result_value *record)
{
	const struct call_tree *tree = report->tree;
	const char *name = row->function ? NULL : marker_of(tree, row);
	const struct trace_frame marker = {
		.named = true, .module = MARKER_MODULE, .function = name, .short_name = name
	};
	result_put(record, "level", VALUE_INTEGER(row->level));
	result_put_frame(record, row->function ?: &marker);
	put_sum(report, record, row->sum);
	if (row->kind == CALL_ROW_OTHERS)
		result_put(record, "others", VALUE_COUNT(row->branch_count));
	else if (row->function && !tree->goes_up)
		result_put(record, "self", weight_value(row->ends.weight, report->unit));
	if (row->inferred_weight)
		result_put(record, "inferred", weight_value(row->inferred_weight, report->unit));
	result_put_line(record, row->lines.count ? tree->sites[row->lines.first].frame : &marker);
	put_sites(report, record, "lines", row->lines);
	put_sites(report, record, "calledFrom", row->parent_lines);
}

static void begin_title(struct tree_report *report, unsigned forks, bool starts_branch)
{
	report->title.size = 0;
	buffer_printf(&report->title, "%*s", 2 * (int)MIN(forks, MAX_INDENTS) + 2, starts_branch ? "+ " : "");
	if (forks > MAX_INDENTS)
		buffer_printf(&report->title, "(%u) ", forks);
}

static void add_sites_to_title(struct tree_report *report, const char *words, struct call_sites sites)
{
	for (size_t i = 0; i < MIN(sites.count, MAX_SHOWN_SITES); i++) {
		buffer_text(&report->title, i ? ", " : words);
		put_line_text(&report->title, report->tree->sites[sites.first + i].frame);
	}
	buffer_text(&report->title, sites.count > MAX_SHOWN_SITES ? ", ..." : "");
}

static void show_title(struct tree_report *report, uint64_t weight, uint64_t self, uint64_t others)
{
	struct result_value *record = result_put(report->text_table, NULL, VALUE_RECORD);
	result_put(record, "share", VALUE_SHARE(weight, report->all_weight));
	result_put(record, "weight", weight_value(weight, report->unit));
	if (self)
		result_put(record, "selfShare", VALUE_SHARE(self, report->all_weight));
	if (others)
		result_put(record, "othersShare", VALUE_SHARE(others, report->all_weight));
	result_put(record, "title", VALUE_TEXT(buffer_string(&report->title)));
}

// Such others are a figure in the row above, since a row after each step of a chain would hide the steps.
static bool are_trifling(const struct call_tree *tree, unsigned level, uint64_t weight)
{
	return level > 1 && weight * 100.0 < (double)tree->rows->sum.weight * TRIFLING_PERCENT;
}

static uint64_t trifling_others_of(const struct tree_report *report, size_t index)
{
	const struct call_row *last = &report->tree->rows[report->ends[index] - 1];
	bool are_its_own = last->kind == CALL_ROW_OTHERS && last->level == report->tree->rows[index].level + 1;
	return are_its_own && are_trifling(report->tree, last->level, last->sum.weight) ? last->sum.weight : 0;
}

static void show_row(struct tree_report *report, size_t index, unsigned forks, bool starts_branch)
{
	const struct call_tree *tree = report->tree;
	const struct call_row *row = &tree->rows[index];
	// Below the root, the column Self has it.
	if (row->kind == CALL_ROW_END && !tree->goes_up && row->level > 1)
		return;
	if (row->kind == CALL_ROW_OTHERS && are_trifling(tree, row->level, row->sum.weight))
		return;
	report->title.size = 0;
	if (row->level)
		begin_title(report, forks, starts_branch);
	if (row->function)
		buffer_text(&report->title, trace_frame_title(row->function));
	else
		buffer_text(&report->title, row->level ? marker_of(tree, row) : "[all]");
	if (row->level && row->inferred_weight)
		buffer_text(&report->title, INFERRED_MARK);
	if (row->kind == CALL_ROW_OTHERS)
		buffer_printf(&report->title, " %zu function%s", row->branch_count, row->branch_count == 1 ? "" : "s");
	// Going down, the rows below have the lines of a function's calls.
	bool has_end_row = report->ends[index] > index + 1 && row[1].kind == CALL_ROW_END;
	if (row->level && (tree->goes_up || has_end_row || report->ends[index] == index + 1))
		add_sites_to_title(report, "  ", has_end_row && !tree->goes_up ? row[1].lines : row->lines);
	add_sites_to_title(report, "  called at ", row->parent_lines);
	show_title(report, row->sum.weight, row->level ? row->ends.weight : 0, trifling_others_of(report, index));
}

// The row of a function's first branch.
static size_t first_branch(const struct call_tree *tree, size_t index)
{
	return index + 1 + (tree->rows[index + 1].kind == CALL_ROW_END);
}

// A native program's own code is taken to be what is not in a library.
static bool is_own_code(const struct trace_frame *function)
{
	return function->is_app_code ||
	       (function->kind == FRAME_NATIVE && function->named && !text_starts_with(function->module, "lib"));
}

// How many rows from this one on are steps of other code than the app's, each with one branch that has nearly all of
// the first row's weight.
static size_t chain_length(const struct call_tree *tree, size_t index)
{
	uint64_t weight = tree->rows[index].sum.weight, least = weight - weight / 100 * CHAIN_LEAK_PERCENT;
	size_t length = 0;
	while (tree->rows[index].level && tree->rows[index].branch_count == 1 &&
	       !is_own_code(tree->rows[index].function)) {
		index = first_branch(tree, index);
		if (tree->rows[index].sum.weight < least)
			break;
		length++;
	}
	return length;
}

// Shows one row for so many steps of a chain, and one for what leaves them. Returns the row that follows them.
static size_t skip_steps(struct tree_report *report, size_t index, size_t count, unsigned forks)
{
	const struct call_row *rows = report->tree->rows;
	uint64_t weight = rows[index].sum.weight, self = 0;
	for (size_t i = 0; i < count; i++) {
		self += report->tree->goes_up ? 0 : rows[index].ends.weight;
		index = first_branch(report->tree, index);
	}
	begin_title(report, forks, false);
	buffer_printf(&report->title, "... %zu calls", count);
	uint64_t others = weight - self - rows[index].sum.weight;
	bool has_row = others && !are_trifling(report->tree, rows[index].level, others);
	show_title(report, weight, self, has_row ? 0 : others);
	if (has_row) {
		begin_title(report, forks + 1, true);
		buffer_text(&report->title, "[others]");
		show_title(report, others, 0, 0);
	}
	return index;
}

// Only a fork indents, so a long chain of calls stays on the screen. What leaves a chain precedes its next step.
static void show_branch(struct tree_report *report, size_t index, unsigned forks, bool starts_branch)
{
	const struct call_tree *tree = report->tree;
	for (size_t steps_left = 0, steps_shown = 0;; starts_branch = false) {
		if (!steps_left) {
			steps_left = report->shows_all ? 0 : chain_length(tree, index);
			steps_shown = 0;
		}
		if (steps_shown++ == CHAIN_END_ROWS && steps_left >= LEAST_SKIPPED_ROWS + CHAIN_END_ROWS) {
			index = skip_steps(report, index, steps_left - CHAIN_END_ROWS, forks);
			steps_left = CHAIN_END_ROWS;
		}
		steps_left -= steps_left > 0;
		show_row(report, index, forks, starts_branch);
		const struct call_row *row = &tree->rows[index];
		bool is_chain = row->branch_count == 1 && (row->level || report->ends[1] == tree->row_count);
		for (size_t i = index + 1; i < report->ends[index]; i = report->ends[i]) {
			if (!tree->rows[i].function)
				show_row(report, i, forks + 1, true);
			else if (!is_chain)
				show_branch(report, i, forks + 1, true);
		}
		if (!is_chain)
			return;
		index = first_branch(tree, index);
	}
}

void call_tree_put(const struct call_tree *tree, enum metric_unit unit, uint64_t all_weight, bool shows_all,
		   struct result *result)
{
	CLEANUP(freep) size_t *ends = xcalloc(tree->row_count + 1, sizeof(*ends));
	for (size_t i = tree->row_count; i--;)
		for (ends[i] = i + 1; ends[i] < tree->row_count && tree->rows[ends[i]].level > tree->rows[i].level;)
			ends[i] = ends[ends[i]];
	const char *key = tree->goes_up ? "callers" : tree->rows->function ? "callees" : "tree";
	struct result_value *table = result_put(&result->root, key, VALUE_LIST);
	struct tree_report report = {
		tree,	     unit, all_weight, shows_all, result_put_text_only(&result->root, "shownCalls", VALUE_LIST),
		.ends = ends
	};
	for (size_t i = 1; i < tree->row_count; i++)
		put_row(&report, &tree->rows[i], result_put(table, NULL, VALUE_RECORD));
	if (tree->row_count > 1)
		show_branch(&report, 0, 0, false);
	buffer_free(&report.title);

	bool has_trifles = false;
	for (size_t i = 0; i < report.text_table->item_count; i++)
		has_trifles |= result_get(report.text_table->items[i], "othersShare") != NULL;
	struct result_column columns[6] = { { "share", "Total", 8 }, { "weight", NULL, 10 } }, *next = &columns[2];
	if (!tree->goes_up)
		*next++ = (struct result_column){ "selfShare", "Self", 8 };
	if (has_trifles)
		*next++ = (struct result_column){ "othersShare", "Others", 7 };
	*next = (struct result_column){ "title",
					tree->goes_up ? "Function, and below it its callers"
						      : "Function, and below it what it calls",
					0 };
	result_show_table(result, report.text_table, columns, SIZE_MAX);
}
