#include "analysis/callers.h"

#include "base/alloc.h"
#include "trace/functions.h"

#define MAX_LEVELS 24
#define LEAST_SHARE 100 // One in this many.

enum match {
	MATCH_NONE,
	MATCH_DETAIL, // In its module, namespace, parameters or type arguments.
	MATCH_PART,
	MATCH_WORD,
	MATCH_WHOLE
};

// Samples on their way from the function to their root.
struct call_path {
	const struct trace_stack *node;
	struct sample_sum sum;
};

// Paths that are at the same frame.
struct caller_group {
	struct call_path *paths;
	size_t count;
	struct sample_sum sum;
};

void callers_free(struct callers *callers)
{
	free(callers->rows);
	free(callers->sites);
}

// Whether the first `end` bytes of the text end in the name, from the start of a word.
static bool ends_in(const char *text, size_t end, const char *name)
{
	size_t length = strlen(name);
	return length && length <= end && strncmp(text + end - length, name, length) == 0 &&
	       (length == end || strchr("!.:+", text[end - length - 1]));
}

static enum match match_text(const char *text, const char *name)
{
	const char *module_end = strchr(text, '!');
	if (strcmp(text, name) == 0 || (module_end && strcmp(module_end + 1, name) == 0))
		return MATCH_WHOLE;
	if (ends_in(text, strcspn(text, "("), name) || ends_in(text, strlen(text), name))
		return MATCH_WORD;
	return strcasestr(text, name) ? MATCH_DETAIL : MATCH_NONE;
}

static enum match match_short_name(const char *text, const char *name)
{
	if (ends_in(text, strlen(text), name))
		return MATCH_WORD;
	size_t depth = 0;
	for (const char *at = text; *at; at++) {
		if (!depth && strncasecmp(at, name, strlen(name)) == 0)
			return MATCH_PART;
		depth += (*at == '<') - (depth && *at == '>');
	}
	return MATCH_NONE;
}

static enum match match_frame(const struct trace_frame *frame, const char *name)
{
	const char *whole_title = trace_frame_title(frame);
	if (strcmp(whole_title, name) == 0)
		return MATCH_WHOLE;
	const char *end = title_own_end(whole_title);
	CLEANUP(freep) char *title = xstrndup(whole_title, end - whole_title);
	enum match as_recorded = match_text(frame->text, name);
	enum match as_shown = match_text(title, name);
	enum match as_short = match_short_name(trace_frame_joined(frame)->short_name, name);
	enum match match = MAX(as_recorded, as_shown);
	return MAX(match, as_short);
}

// Returns, by each function's index, the best match of the frames that it is joined from.
static enum match *match_functions(const struct sample_profile *profile, const char *name)
{
	enum match *matches = xcalloc(profile->function_count + 1, sizeof(*matches));
	CLEANUP(freep) bool *was_tried = xcalloc(profile->function_count + 1, sizeof(*was_tried));
	for (size_t i = 0; i < profile->stacks.count; i++) {
		for (const struct trace_stack *node = profile->stacks.rows[i].stack; node; node = node->caller) {
			const struct trace_frame *frame = trace_frame_function(node->frame);
			if (was_tried[frame->index])
				continue;
			was_tried[frame->index] = true;
			enum match match = match_frame(frame, name), *best = &matches[trace_frame_joined(frame)->index];
			*best = MAX(*best, match);
		}
	}
	return matches;
}

static void choose_function(struct callers *callers, const struct sample_profile *profile, const char *name)
{
	CLEANUP(freep) enum match *matches = match_functions(profile, name);
	enum match best = MATCH_NONE;
	for (size_t i = 0; i < profile->function_count; i++) {
		const struct profile_function *function = &profile->functions[i];
		if (matches[i] > best ||
		    (best && matches[i] == best && sample_sum_compare(function->total, callers->function->total) < 0)) {
			callers->function = function;
			best = matches[i];
		}
	}
	// A looser match of a function's own name is worth telling of if it is heavier, as it may be what was meant.
	for (size_t i = 0; i < profile->function_count; i++) {
		const struct profile_function *function = &profile->functions[i];
		if (!matches[i] || function == callers->function ||
		    (matches[i] < best &&
		     (matches[i] == MATCH_DETAIL || function->total.weight <= callers->function->total.weight)))
			continue;
		if (!callers->other_matches++ ||
		    sample_sum_compare(function->total, callers->heaviest_other->total) < 0)
			callers->heaviest_other = function;
	}
}

static int compare_frames(const void *left, const void *right)
{
	uint32_t a = trace_stack_function(((const struct call_path *)left)->node)->index;
	uint32_t b = trace_stack_function(((const struct call_path *)right)->node)->index;
	return (a > b) - (a < b);
}

static int compare_groups(const void *left, const void *right)
{
	const struct caller_group *a = left, *b = right;
	return sample_sum_compare(a->sum, b->sum) ?: strcmp(a->paths->node->frame->text, b->paths->node->frame->text);
}

// A recursion is one row, and so is a run of a module's unnamed functions: the next row is whom they work for.
static const struct trace_stack *next_other_frame(const struct trace_stack *node)
{
	const struct trace_frame *frame = trace_stack_function(node);
	while ((node = trace_stack_entry(node))->caller &&
	       (trace_stack_function(node->caller) == frame ||
		(!frame->named && !node->caller->frame->named && node->caller->frame->module == frame->module)))
		node = node->caller;
	return node->caller;
}

// Moves each path to its caller, and divides them by the frame there. Returns how many groups it put in *ret.
static size_t group_by_caller(struct caller_group group, struct caller_group **ret)
{
	size_t count = 0;
	for (size_t i = 0; i < group.count; i++) {
		const struct trace_stack *caller = next_other_frame(group.paths[i].node);
		if (caller)
			group.paths[count++] = (struct call_path){ caller, group.paths[i].sum };
	}
	if (!count)
		return 0;
	qsort(group.paths, count, sizeof(*group.paths), compare_frames);
	struct caller_group *groups = NULL;
	size_t group_count = 0, capacity = 0;
	for (size_t i = 0; i < count; i++) {
		if (i == 0 ||
		    trace_stack_function(group.paths[i].node) != trace_stack_function(group.paths[i - 1].node))
			*ARRAY_PUSH(groups, group_count, capacity) = (struct caller_group){ .paths = &group.paths[i] };
		groups[group_count - 1].count++;
		sample_sum_add(&groups[group_count - 1].sum, group.paths[i].sum);
	}
	qsort(groups, group_count, sizeof(*groups), compare_groups);
	*ret = groups;
	return group_count;
}

static int compare_sites(const void *left, const void *right)
{
	const struct call_site *a = left, *b = right;
	return sample_sum_compare(a->sum, b->sum)
		       ?: (a->frame->line > b->frame->line) - (a->frame->line < b->frame->line);
}

// Appends the lines that the group's paths are at, and returns how many.
static size_t add_sites(struct callers *callers, const struct caller_group *group)
{
	size_t first = callers->site_count;
	for (size_t i = 0; i < group->count; i++) {
		const struct trace_frame *frame = group->paths[i].node->frame;
		if (!frame->line)
			continue;
		size_t at = first;
		while (at < callers->site_count && callers->sites[at].frame != frame)
			at++;
		if (at == callers->site_count)
			*ARRAY_PUSH(callers->sites, callers->site_count, callers->site_capacity) =
				(struct call_site){ .frame = frame };
		sample_sum_add(&callers->sites[at].sum, group->paths[i].sum);
	}
	if (callers->site_count > first)
		qsort(callers->sites + first, callers->site_count - first, sizeof(*callers->sites), compare_sites);
	return callers->site_count - first;
}

static void add_rows(struct callers *callers, struct caller_group group, unsigned level, unsigned forks, size_t top)
{
	CLEANUP(freep) struct caller_group *groups = NULL;
	size_t count = group_by_caller(group, &groups), shown = 0;
	uint64_t least_weight = callers->function->total.weight / LEAST_SHARE;
	while (shown < MIN(count, top) && (level == 1 || groups[shown].sum.weight >= least_weight))
		shown++;
	forks += shown > 1;
	for (size_t i = 0; i < shown; i++) {
		size_t first_site = callers->site_count, site_count = add_sites(callers, &groups[i]);
		*ARRAY_PUSH(callers->rows, callers->row_count, callers->row_capacity) = (struct caller_row){
			trace_stack_function(groups[i].paths->node), groups[i].sum, level, forks, first_site, site_count
		};
		if (level < MAX_LEVELS)
			add_rows(callers, groups[i], level + 1, forks, top);
	}
}

static const struct trace_stack *outermost(const struct trace_stack *node, const struct trace_frame *frame)
{
	const struct trace_stack *found = NULL;
	for (; node; node = node->caller)
		if (trace_stack_function(node) == frame)
			found = node;
	return found;
}

int callers_find(struct callers *callers, const struct sample_profile *profile, const char *name, size_t top,
		 struct error *err)
{
	choose_function(callers, profile, name);
	if (!callers->function) {
		error_say(err, ERROR_INPUT, -ENOENT, "no sample has a function named '%s'", name);
		error_advise(err, "A part of the name is enough. --top 0 without --callers lists them all.");
		return -ENOENT;
	}
	CLEANUP(freep) struct call_path *paths = NULL;
	size_t count = 0, capacity = 0;
	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct trace_stack *node = outermost(profile->stacks.rows[i].stack, callers->function->frame);
		if (node)
			*ARRAY_PUSH(paths, count, capacity) = (struct call_path){ node, profile->stacks.rows[i].sum };
	}
	add_rows(callers, (struct caller_group){ .paths = paths, .count = count }, 1, 0, top);
	return 0;
}
