#include "report/callers.h"

#include "base/alloc.h"

#define MAX_LEVELS 24
#define LEAST_SHARE 100 // One in this many.

enum match {
	MATCH_NONE,
	MATCH_PART,
	MATCH_WORD,
	MATCH_WHOLE
};

// Samples on their way from the function to their root.
struct climber {
	const struct view_stack *node;
	struct amount amount;
};

// Climbers that are at the same frame.
struct party {
	struct climber *climbers;
	size_t count;
	struct amount amount;
};

void callers_free(struct callers *callers)
{
	free(callers->rows);
}

static enum match match_frame(const struct view_frame *frame, const char *name)
{
	if (strcmp(frame->text, name) == 0 || strcmp(frame->function, name) == 0)
		return MATCH_WHOLE;
	size_t length = strlen(name), end = strcspn(frame->text, "(");
	if (length && length <= end && strncmp(frame->text + end - length, name, length) == 0 &&
	    (length == end || strchr("!.:+", frame->text[end - length - 1])))
		return MATCH_WORD;
	return strcasestr(frame->text, name) ? MATCH_PART : MATCH_NONE;
}

static void choose_function(struct callers *callers, const struct profile *profile, const char *name)
{
	enum match best = MATCH_NONE;
	for (size_t i = 0; i < profile->function_count; i++) {
		const struct profile_function *function = &profile->functions[i];
		enum match match = function->frame ? match_frame(function->frame, name) : MATCH_NONE;
		if (match == MATCH_NONE || match < best)
			continue;
		callers->other_matches = match > best ? 0 : callers->other_matches + 1;
		if (match > best || amount_compare(function->total, callers->function->total) < 0)
			callers->function = function;
		best = match;
	}
}

static int compare_frames(const void *left, const void *right)
{
	uint32_t a = ((const struct climber *)left)->node->frame->index;
	uint32_t b = ((const struct climber *)right)->node->frame->index;
	return (a > b) - (a < b);
}

static int compare_parties(const void *left, const void *right)
{
	const struct party *a = left, *b = right;
	return amount_compare(a->amount, b->amount)
		       ?: strcmp(a->climbers->node->frame->text, b->climbers->node->frame->text);
}

// A run of one frame, as a recursion or a module without names gives, is one row.
static const struct view_stack *next_other_frame(const struct view_stack *node)
{
	while (node->caller && node->caller->frame == node->frame)
		node = node->caller;
	return node->caller;
}

// Moves each climber to its caller, and divides them by the frame there. Returns how many parties it put in *ret.
static size_t climb(struct party party, struct party **ret)
{
	size_t count = 0;
	for (size_t i = 0; i < party.count; i++) {
		const struct view_stack *caller = next_other_frame(party.climbers[i].node);
		if (caller)
			party.climbers[count++] = (struct climber){ caller, party.climbers[i].amount };
	}
	if (!count)
		return 0;
	qsort(party.climbers, count, sizeof(*party.climbers), compare_frames);
	struct party *parties = NULL;
	size_t party_count = 0, capacity = 0;
	for (size_t i = 0; i < count; i++) {
		if (i == 0 || party.climbers[i].node->frame != party.climbers[i - 1].node->frame)
			*ARRAY_PUSH(parties, party_count, capacity) = (struct party){ .climbers = &party.climbers[i] };
		parties[party_count - 1].count++;
		amount_add(&parties[party_count - 1].amount, party.climbers[i].amount);
	}
	qsort(parties, party_count, sizeof(*parties), compare_parties);
	*ret = parties;
	return party_count;
}

static void add_rows(struct callers *callers, struct party party, unsigned level, unsigned forks, size_t top)
{
	CLEANUP(freep) struct party *parties = NULL;
	size_t count = climb(party, &parties), shown = 0;
	uint64_t least_weight = callers->function->total.weight / LEAST_SHARE;
	while (shown < MIN(count, top) && (level == 1 || parties[shown].amount.weight >= least_weight))
		shown++;
	forks += shown > 1;
	for (size_t i = 0; i < shown; i++) {
		*ARRAY_PUSH(callers->rows, callers->row_count, callers->row_capacity) =
			(struct caller_row){ parties[i].climbers->node->frame, parties[i].amount, level, forks };
		if (level < MAX_LEVELS)
			add_rows(callers, parties[i], level + 1, forks, top);
	}
}

static const struct view_stack *outermost(const struct view_stack *node, const struct view_frame *frame)
{
	const struct view_stack *found = NULL;
	for (; node; node = node->caller)
		if (node->frame == frame)
			found = node;
	return found;
}

int callers_find(struct callers *callers, const struct profile *profile, const char *name, size_t top,
		 struct error *err)
{
	choose_function(callers, profile, name);
	if (!callers->function) {
		error_say(err, ERROR_INPUT, -ENOENT, "no sample has a function named '%s'", name);
		error_advise(err, "A part of the name is enough. --top 0 without --callers lists them all.");
		return -ENOENT;
	}
	CLEANUP(freep) struct climber *climbers = NULL;
	size_t count = 0, capacity = 0;
	for (size_t i = 0; i < profile->stack_count; i++) {
		const struct view_stack *node = outermost(profile->stacks[i].leaf, callers->function->frame);
		if (node)
			*ARRAY_PUSH(climbers, count, capacity) = (struct climber){ node, profile->stacks[i].amount };
	}
	add_rows(callers, (struct party){ .climbers = climbers, .count = count }, 1, 0, top ?: SIZE_MAX);
	return 0;
}
