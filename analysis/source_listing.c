#include "analysis/source_listing.h"

#include "analysis/source_file.h"
#include "analysis/values.h"
#include "base/text.h"

#define MAX_LISTED_LINES 200000
#define JOINED_MARK "^"

struct line_weight {
	uint32_t line, last_line;
	uint64_t self, total;
	const struct stack_sum *counted_for;
};

struct line_weights {
	struct line_weight *items;
	size_t count, capacity;
};

static int choose_file(const struct sample_profile *profile, const char *name, const char **ret, struct error *err)
{
	// A local file's whole path has more to tell files apart by.
	CLEANUP(freep) char *local = realpath(name, NULL);
	if (local && !source_path_overlap(local, name))
		free(TAKE(local));
	size_t least = local ? 1 : MAX(source_path_overlap(name, name), 1), best = 0;
	const char *file = NULL, *rival = NULL;
	struct nearest_name nearest = { .typed = path_file_name(name) };
	for (size_t i = 0; i < profile->stacks.count; i++) {
		for (const struct trace_stack *node = profile->stacks.rows[i].stack; node; node = node->caller) {
			const char *path = node->frame->file;
			if (!path || path == file || path == rival)
				continue;
			size_t overlap = source_path_overlap(local ?: name, path);
			if (overlap > best) {
				best = overlap;
				file = path;
				rival = NULL;
			} else if (overlap && overlap == best) {
				rival = path;
			} else if (!file) {
				nearest_name_offer(&nearest, path_file_name(path));
			}
		}
	}
	if (file && best >= least && !rival) {
		*ret = file;
		return 0;
	}
	if (best >= least) {
		error_say(err, ERROR_INPUT, -ENOENT, "'%s' fits both %s and %s", name, file, rival);
		error_advise(err, "Give more of its path.");
		return -ENOENT;
	}
	error_say(err, ERROR_INPUT, -ENOENT, "no sample has a line in '%s'", name);
	if (file || nearest.best)
		error_advise(err, "Did you mean '%s'?", file ?: nearest.best);
	else
		error_advise(err, "--lines lists the lines, and rec-trace info says why a module has none.");
	return -ENOENT;
}

static int compare_lines(const void *left, const void *right)
{
	const struct line_weight *a = left, *b = right;
	return (a->line > b->line) - (a->line < b->line);
}

// A sample counts once for a line, whichever functions share that.
static struct line_weights sum_lines(const struct sample_profile *profile, const char *file)
{
	struct line_weights weights = { 0 };
	CLEANUP(map_free) struct map numbers = { 0 }; // An item's index plus 1, by line.
	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct stack_sum *stack = &profile->stacks.rows[i];
		for (const struct trace_stack *node = stack->stack; node; node = node->caller) {
			if (node->frame->file != file)
				continue;
			uintptr_t number = (uintptr_t)map_get(&numbers, node->frame->line);
			if (!number) {
				*ARRAY_PUSH(weights.items, weights.count, weights.capacity) =
					(struct line_weight){ .line = node->frame->line };
				map_put(&numbers, node->frame->line, (void *)(number = weights.count));
			}
			struct line_weight *weight = &weights.items[number - 1];
			weight->last_line = MAX(weight->last_line, node->frame->line + node->frame->extra_lines);
			weight->self += node == stack->stack ? stack->sum.weight : 0;
			weight->total += weight->counted_for != stack ? stack->sum.weight : 0;
			weight->counted_for = stack;
		}
	}
	if (weights.count)
		qsort(weights.items, weights.count, sizeof(*weights.items), compare_lines);
	return weights;
}

static struct result_value *put_line(struct result_value *table, struct line_weight weight, const char *text,
				     uint64_t all, enum metric_unit unit)
{
	struct result_value *record = result_put(table, NULL, VALUE_RECORD);
	result_put(record, "line", VALUE_INTEGER(weight.line));
	if (weight.last_line > weight.line)
		result_put(record, "lastLine", VALUE_INTEGER(weight.last_line));
	result_put(record, "self", weight_value(weight.self, unit));
	result_put(record, "total", weight_value(weight.total, unit));
	result_put(record, "text", VALUE_TEXT(text));
	result_put_text_only(record, "title", VALUE_TEXT(text ?: ""));
	if (weight.self)
		result_put_text_only(record, "selfShare", VALUE_SHARE(weight.self, all));
	if (weight.total) {
		result_put_text_only(record, "totalShare", VALUE_SHARE(weight.total, all));
		result_put_text_only(record, "weight", weight_value(weight.total, unit));
	}
	return record;
}

int source_listing_put(const struct sample_profile *profile, enum metric_unit unit, const char *name,
		       struct result *result, struct error *err)
{
	const char *file;
	int rc = choose_file(profile, name, &file, err);
	if (rc < 0)
		return rc;
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	CLEANUP(freep) char *local = source_file_read(name, file, &bytes);
	struct result_value *source = result_put(&result->root, "source", VALUE_RECORD);
	result_put(source, "file", VALUE_TEXT(file));
	result_put(source, "localPath", VALUE_TEXT(local));
	struct result_value *table = result_put(source, "lines", VALUE_LIST);

	struct line_weights weights = sum_lines(profile, file);
	struct cursor text = source_text_decode(&bytes);
	CLEANUP(buffer_free) struct buffer line = { 0 };
	size_t next = 0;
	uint32_t joined_until = 0;
	bool has_joined = false;
	for (uint32_t number = 1; text.left; number++) {
		bool has_weight = next < weights.count && weights.items[next].line == number;
		source_text_take_line(&text, file, &line);
		if (!has_weight && number > MAX_LISTED_LINES)
			continue;
		struct line_weight weight = has_weight ? weights.items[next++] : (struct line_weight){ .line = number };
		struct result_value *record = put_line(table, weight, buffer_string(&line), profile->all.weight, unit);
		if (!has_weight && number <= joined_until) {
			result_put_text_only(record, "totalShare", VALUE_TEXT(JOINED_MARK));
			has_joined = true;
		}
		joined_until = MAX(joined_until, weight.last_line);
	}
	if (!local)
		result_warn(result, SENTENCE("{} is not on this machine. To see its text, give the path of your copy.",
					     VALUE_TEXT(file)));
	else if (next < weights.count)
		result_warn(result, SENTENCE("{} is shorter than the file that was compiled, so its lines may not fit.",
					     VALUE_TEXT(local)));
	for (; next < weights.count; next++)
		put_line(table, weights.items[next], NULL, profile->all.weight, unit);
	free(weights.items);

	if (local && strcmp(local, file) != 0)
		result_show_line(result, SENTENCE("{}, compiled as {}", VALUE_TEXT(local), VALUE_TEXT(file)));
	else
		result_show_line(result, VALUE_TEXT(file));
	static const struct result_column columns[] = {
		{ "totalShare", "Total", 8 }, { "weight", NULL, 10 },	{ "selfShare", "Self", 8 },
		{ "line", "Line", 6 },	      { "title", "Source", 0 }, { 0 },
	};
	result_show_table(result, table, columns, SIZE_MAX);
	if (has_joined)
		result_show_line(result, VALUE_TEXT(JOINED_MARK " The JIT did not mark where this line's code starts, "
								"so its weight may be in a line above."));
	return 0;
}
