// What `diff` says of two snapshots of a heap. They count every object, so there is no noise to allow for.
#include "analysis/heap.h"
#include "analysis/heap_paths.h"

struct type_change {
	const char *name;
	uint64_t counts[2], bytes[2]; // Before and after.
	uint32_t type;		      // In the later snapshot, or NO_OBJECT.
};

static int64_t growth_of(const struct type_change *change)
{
	return (int64_t)(change->bytes[1] - change->bytes[0]);
}

static uint64_t distance(const uint64_t values[2])
{
	return MAX(values[0], values[1]) - MIN(values[0], values[1]);
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(((const struct type_change *)left)->name, ((const struct type_change *)right)->name);
}

static int compare_growth(const void *left, const void *right)
{
	return (growth_of(left) < growth_of(right)) - (growth_of(left) > growth_of(right))
		       ?: compare_names(left, right);
}

static int compare_distance(const void *left, const void *right)
{
	uint64_t a = distance(((const struct type_change *)left)->bytes);
	uint64_t b = distance(((const struct type_change *)right)->bytes);
	return (a < b) - (a > b) ?: compare_growth(left, right);
}

// The types that have changed, the largest change first.
static struct type_change *find_changes(const struct heap_graph *const graphs[2], size_t *ret_count)
{
	struct type_change *changes = xcalloc(graphs[0]->type_count + graphs[1]->type_count, sizeof(*changes));
	size_t all = 0, count = 0;
	for (int side = 0; side < 2; side++) {
		for (size_t i = 0; i < graphs[side]->type_count; i++, all++) {
			changes[all] =
				(struct type_change){ graphs[side]->types[i].name, .type = side ? i : NO_OBJECT };
			changes[all].counts[side] = graphs[side]->types[i].count;
			changes[all].bytes[side] = graphs[side]->types[i].bytes;
		}
	}
	qsort(changes, all, sizeof(*changes), compare_names);
	for (size_t i = 0; i < all;) {
		struct type_change sum = changes[i];
		while (++i < all && compare_names(&sum, &changes[i]) == 0) {
			for (int side = 0; side < 2; side++) {
				sum.counts[side] += changes[i].counts[side];
				sum.bytes[side] += changes[i].bytes[side];
			}
			sum.type = MIN(sum.type, changes[i].type);
		}
		if (distance(sum.counts) || distance(sum.bytes))
			changes[count++] = sum;
	}
	qsort(changes, count, sizeof(*changes), compare_distance);
	*ret_count = count;
	return changes;
}

static void put_figures(struct result_value *record, const struct type_change *change)
{
	result_put(record, "before", VALUE_BYTES(change->bytes[0]));
	result_put(record, "after", VALUE_BYTES(change->bytes[1]));
	result_put(record, "change", VALUE_INTEGER(growth_of(change)));
	result_put(record, "countBefore", VALUE_COUNT(change->counts[0]));
	result_put(record, "countAfter", VALUE_COUNT(change->counts[1]));
	result_put_text_only(
		record, "changeText",
		SENTENCE("{}{}", VALUE_TEXT(growth_of(change) < 0 ? "-" : "+"), VALUE_BYTES(distance(change->bytes))));
	result_put_text_only(record, "countText",
			     SENTENCE("{}{}", VALUE_TEXT(change->counts[1] < change->counts[0] ? "-" : "+"),
				      VALUE_COUNT(distance(change->counts))));
}

static void put_side(const struct heap_graph *graph, const char *key, const char *title, struct result *result)
{
	struct result_value *record = result_put(&result->root, key, VALUE_RECORD);
	struct result_value pid = *result_put(record, "pid", VALUE_PID(graph->process));
	struct result_value count = *result_put(record, "count", VALUE_COUNT(graph->object_count));
	struct result_value bytes = *result_put(record, "bytes", VALUE_BYTES(graph->bytes));
	result_put(record, "complete", VALUE_TRUTH(graph->is_whole));
	result_show_line(result, SENTENCE("{} {} in {} object{s}, in the heap of {} ({})", VALUE_TEXT(title), bytes,
					  count, VALUE_TEXT(trace_process_label(graph->process)), pid));
}

int heap_diff_put(const struct heap_graph *before, const struct heap_graph *after, size_t row_limit,
		  struct percent_parameter fail_above, struct result *result, struct error *err)
{
	static const struct result_column columns[] = { { "changeText", "Change", 10 }, { "countText", "Objects", 12 },
							{ "before", "Before", 10 },	{ "after", "After", 10 },
							{ "type", "Type", 0 },		{ 0 } };
	int rc = heap_check(before, "Before: ", result, err) ?: heap_check(after, "After: ", result, err);
	if (rc < 0)
		return rc;
	result_put(&result->root, "metric", VALUE_TEXT("heap"));
	result_put(&result->root, "unit", VALUE_TEXT("bytes"));
	put_side(before, "before", "Before:", result);
	put_side(after, "after", "After: ", result);
	struct type_change whole = { .counts = { before->object_count, after->object_count },
				     .bytes = { before->bytes, after->bytes } };
	struct result_value *record = result_put(&result->root, "whole", VALUE_RECORD);
	put_figures(record, &whole);
	result_show_line(result, SENTENCE("Change: {}; objects: {}", *result_get(record, "changeText"),
					  *result_get(record, "countText")));
	result_rests_on(result, after->object_count, "objects after", 0);

	size_t count;
	CLEANUP(freep)
	struct type_change *changes = find_changes((const struct heap_graph *[]){ before, after }, &count);
	int64_t worst = growth_of(&whole);
	for (size_t i = 0; i < count; i++)
		worst = MAX(worst, growth_of(&changes[i]));
	if (fail_above.is_given) {
		result->fails_check = (double)worst > (double)before->bytes * fail_above.percent / 100;
		record = result_put(&result->root, "failAbove", VALUE_RECORD);
		struct result_value limit = *result_put(record, "percent", VALUE_REAL_NUMBER(fail_above.percent));
		result_put(record, "failed", VALUE_TRUTH(result->fails_check));
		result_show_line(result, SENTENCE("{} grew by more than {} % of what the heap was.",
						  VALUE_TEXT(result->fails_check ? "FAILED: a type or the whole"
										 : "Passed: nothing"),
						  limit));
	}
	size_t shown = MIN(count, row_limit);
	qsort(changes, shown, sizeof(*changes), compare_growth);
	CLEANUP(heap_paths_free) struct heap_paths paths = heap_paths_find(after);
	struct result_value *table = result_put(&result->root, "types", VALUE_LIST), grown = VALUE_LIST;
	for (size_t i = 0; i < shown; i++) {
		struct result_value *row = result_put(table, NULL, VALUE_RECORD);
		result_put(row, "type", VALUE_TEXT(changes[i].name));
		put_figures(row, &changes[i]);
		if (changes[i].type == NO_OBJECT)
			result_put(row, "path", VALUE_LIST);
		else
			heap_paths_put(&paths, after, changes[i].type, row);
		grown.item_count += changes[i].type != NO_OBJECT && growth_of(&changes[i]) > 0;
	}
	table->number = count - shown;
	result_show_table(result, table, columns, SIZE_MAX);
	grown.items = table->items;
	heap_show_paths(result, &grown);
	return 0;
}
