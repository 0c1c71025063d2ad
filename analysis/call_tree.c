#include "analysis/call_tree.h"

#include "trace/functions.h"

#define MAX_LEVELS 1000 // What lies deeper is one row of others.
#define MAX_CYCLE_LENGTH 16
#define STEP_IS_INFERRED (UINT32_C(1) << 31)

// The frames of a stack from the tree's root on, as a part of the builder's steps. In a tree of all samples, the first
// stands for nothing.
struct call_path {
	size_t first, length;
	struct sample_sum sum;
	uint32_t key; // At the level being divided: its function's index plus 1, or 0 if it has ended.
};

// Paths that have come the same way.
struct path_group {
	struct call_path *paths;
	size_t count;
	const struct trace_frame *function;
	struct sample_sum sum;
};

struct tree_builder {
	struct call_tree *tree;
	const struct call_tree_options *options;
	const struct trace_frame **frames; // By index.
	uint32_t *steps;		   // Indexes of frames, with STEP_IS_INFERRED.
	size_t step_count, step_capacity;
	size_t *site_numbers; // By frame index: a site's place in the tree's, plus 1.
	double least_weight;
};

void call_tree_free(struct call_tree *tree)
{
	free(tree->rows);
	free(tree->sites);
}

static const struct trace_frame *frame_at(const struct tree_builder *builder, size_t step)
{
	return builder->frames[builder->steps[step] & ~STEP_IS_INFERRED];
}

static const struct trace_frame *function_at(const struct tree_builder *builder, size_t step)
{
	return trace_frame_joined(frame_at(builder, step));
}

// Adds the next caller to the path that begins at `first`. If it repeats a cycle, the inner round stays, which has the
// lines that lead on.
static void add_step(struct tree_builder *builder, size_t first, const struct trace_stack *node)
{
	const struct trace_frame *frame = node->frame;
	uint32_t step = frame->index | (node->is_inferred ? STEP_IS_INFERRED : 0);
	builder->frames[frame->index] = frame;
	const struct trace_frame *callee =
		builder->step_count > first ? function_at(builder, builder->step_count - 1) : NULL;
	if (callee && !callee->named && !frame->named && callee->module == frame->module) {
		if (!builder->options->goes_up)
			builder->steps[builder->step_count - 1] = step;
		return;
	}
	*ARRAY_PUSH(builder->steps, builder->step_count, builder->step_capacity) = step;
	size_t last = builder->step_count - 1;
	for (size_t length = 1; length <= MAX_CYCLE_LENGTH && 2 * length <= builder->step_count - first; length++) {
		size_t same = 0;
		while (same < length && function_at(builder, last - same) == function_at(builder, last - same - length))
			same++;
		if (same == length) {
			builder->step_count -= length;
			return;
		}
	}
}

// False if the stack does not hold the tree's root.
static bool add_path(struct tree_builder *builder, const struct stack_sum *row, struct call_path *ret)
{
	const struct call_tree_options *options = builder->options;
	const struct trace_stack *root = NULL;
	for (const struct trace_stack *node = row->stack; node && options->function; node = node->caller)
		if (trace_stack_function(node) == options->function && (!root || options->goes_up))
			root = node;
	if (options->function && !root)
		return false;
	size_t first = builder->step_count;
	const struct trace_stack *last = options->goes_up ? NULL : root;
	for (const struct trace_stack *node = options->goes_up ? root : row->stack;
	     node && (!last || node->depth > last->depth); node = trace_stack_entry(node)->caller)
		add_step(builder, first, node);
	if (last)
		add_step(builder, first, last);
	if (!root)
		*ARRAY_PUSH(builder->steps, builder->step_count, builder->step_capacity) = 0;
	for (size_t i = first, j = builder->step_count - 1; i < j && !options->goes_up; i++, j--) {
		uint32_t step = builder->steps[i];
		builder->steps[i] = builder->steps[j];
		builder->steps[j] = step;
	}
	*ret = (struct call_path){ first, builder->step_count - first, .sum = row->sum };
	return true;
}

static int compare_keys(const void *left, const void *right)
{
	const struct call_path *a = left, *b = right;
	return (a->key > b->key) - (a->key < b->key);
}

// The paths that have ended come first.
static int compare_groups(const void *left, const void *right)
{
	const struct path_group *a = left, *b = right;
	if (!a->function || !b->function)
		return !b->function - !a->function;
	return sample_sum_compare(a->sum, b->sum) ?: strcmp(a->function->text, b->function->text);
}

// Divides a group by its paths' functions at that level. Returns a new array.
static struct path_group *divide(const struct tree_builder *builder, const struct path_group *group, unsigned level,
				 size_t *ret_count)
{
	bool forks = false;
	for (struct call_path *path = group->paths; path < group->paths + group->count; path++) {
		path->key = level < path->length ? function_at(builder, path->first + level)->index + 1 : 0;
		forks |= path->key != group->paths->key;
	}
	if (forks)
		qsort(group->paths, group->count, sizeof(*group->paths), compare_keys);
	struct path_group *parts = NULL;
	size_t count = 0, capacity = 0;
	for (struct call_path *path = group->paths; path < group->paths + group->count; path++) {
		if (!count || path->key != path[-1].key)
			*ARRAY_PUSH(parts, count, capacity) = (struct path_group){
				path, .function = path->key ? function_at(builder, path->first + level) : NULL
			};
		parts[count - 1].count++;
		sample_sum_add(&parts[count - 1].sum, path->sum);
	}
	if (count)
		qsort(parts, count, sizeof(*parts), compare_groups);
	*ret_count = count;
	return parts;
}

static int compare_sites(const void *left, const void *right)
{
	const struct call_site *a = left, *b = right;
	return sample_sum_compare(a->sum, b->sum)
		       ?: (a->frame->line > b->frame->line) - (a->frame->line < b->frame->line);
}

// The lines that the group's paths are at on that level.
static struct call_sites add_sites(struct tree_builder *builder, const struct path_group *group, unsigned level)
{
	struct call_tree *tree = builder->tree;
	size_t first = tree->site_count;
	for (size_t i = 0; i < group->count && (level || builder->options->function); i++) {
		const struct trace_frame *frame = frame_at(builder, group->paths[i].first + level);
		if (!frame->line)
			continue;
		size_t *number = &builder->site_numbers[frame->index];
		if (*number <= first) {
			*ARRAY_PUSH(tree->sites, tree->site_count, tree->site_capacity) =
				(struct call_site){ .frame = frame };
			*number = tree->site_count;
		}
		sample_sum_add(&tree->sites[*number - 1].sum, group->paths[i].sum);
	}
	if (tree->site_count > first)
		qsort(tree->sites + first, tree->site_count - first, sizeof(*tree->sites), compare_sites);
	return (struct call_sites){ first, tree->site_count - first };
}

static void add_rows(struct tree_builder *builder, const struct path_group *group, unsigned level)
{
	const struct call_tree_options *options = builder->options;
	struct call_tree *tree = builder->tree;
	size_t count;
	CLEANUP(freep) struct path_group *parts = divide(builder, group, level + 1, &count);
	size_t first = count && !parts[0].function, end = first;
	bool shows_light = level == 0 && options->function;
	while (level < MIN(options->max_levels, MAX_LEVELS) && end < count && end - first < options->max_branches &&
	       (shows_light || parts[end].sum.weight >= builder->least_weight))
		end++;

	struct call_row row = { CALL_ROW_FUNCTION, level, group->function, group->sum, .branch_count = end - first };
	row.lines = add_sites(builder, group, level);
	for (size_t i = 0; i < group->count; i++)
		if (builder->steps[group->paths[i].first + level] & STEP_IS_INFERRED)
			row.inferred_weight += group->paths[i].sum.weight;
	if (first)
		row.ends = parts[0].sum;
	if (level && !options->goes_up)
		row.parent_lines = add_sites(builder, group, level - 1);
	*ARRAY_PUSH(tree->rows, tree->row_count, tree->row_capacity) = row;
	if (level == options->max_levels)
		return;
	if (first && (count > 1 || level == 0)) {
		row = (struct call_row){ CALL_ROW_END, level + 1, .sum = parts[0].sum };
		if (!options->goes_up)
			row.lines = add_sites(builder, &parts[0], level);
		*ARRAY_PUSH(tree->rows, tree->row_count, tree->row_capacity) = row;
	}
	for (size_t i = first; i < end; i++)
		add_rows(builder, &parts[i], level + 1);
	row = (struct call_row){ CALL_ROW_OTHERS, level + 1, .branch_count = count - end };
	for (size_t i = end; i < count; i++)
		sample_sum_add(&row.sum, parts[i].sum);
	if (row.branch_count)
		*ARRAY_PUSH(tree->rows, tree->row_count, tree->row_capacity) = row;
}

struct call_tree call_tree_build(const struct sample_profile *profile, const struct call_tree_options *options)
{
	struct call_tree tree = { .goes_up = options->goes_up };
	CLEANUP(freep) const struct trace_frame **frames = xcalloc(profile->function_count + 1, sizeof(void *));
	CLEANUP(freep) size_t *site_numbers = xcalloc(profile->function_count + 1, sizeof(*site_numbers));
	CLEANUP(freep) struct call_path *paths = xcalloc(profile->stacks.count + 1, sizeof(*paths));
	struct tree_builder builder = { &tree, options, frames, .site_numbers = site_numbers };
	struct path_group all = { paths, .function = options->function };
	for (size_t i = 0; i < profile->stacks.count; i++)
		if (add_path(&builder, &profile->stacks.rows[i], &paths[all.count]))
			sample_sum_add(&all.sum, paths[all.count++].sum);
	builder.least_weight = all.sum.weight * options->least_percent / 100;
	add_rows(&builder, &all, 0);
	free(builder.steps);
	return tree;
}
