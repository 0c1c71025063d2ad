#include "record/sinks/tally.h"

#include <xxhash.h>

#include "base/compare.h"

#define MAX_FUNCTIONS 4096
#define MAX_UNNAMED_MODULES 4
#define FEWEST_HOT_SAMPLES 20 // In a part of a recording. In a quiet minute, whatever ran would count as hot.

// Whom an unnamed function works for, by Boyer and Moore's vote: if one named caller has most samples, it is this one.
struct employer {
	struct symbol *symbol; // A counted reference, or NULL.
	uint64_t votes;
};

struct function {
	uint64_t key, samples;
	uint64_t judged_samples; // Those before the last tally_add_gaps.
	struct symbol *symbol;
	struct employer employer;
};

struct recent_leaf {
	uint32_t generation;
	uint64_t samples;
	struct employer employer;
};

static void vote(struct employer *employer, struct symbol *symbol, uint64_t votes)
{
	const struct symbol *held = employer->symbol;
	if (held == symbol || (held && symbol && strcmp(held->name, symbol->name) == 0 &&
			       strcmp(held->type ?: "", symbol->type ?: "") == 0)) {
		employer->votes += votes;
	} else if (employer->votes > votes || (held && employer->votes == votes)) {
		employer->votes -= votes;
	} else {
		symbol_unref(employer->symbol);
		*employer = (struct employer){ symbol ? symbol_ref(symbol) : NULL, votes - employer->votes };
	}
}

static uint64_t hash_text(const char *text, uint64_t seed)
{
	return text ? XXH3_64bits_withSeed(text, strlen(text), seed) : seed;
}

static int compare_hottest_first(const void *left, const void *right)
{
	const struct function *a = *(struct function *const *)left, *b = *(struct function *const *)right;
	return (a->samples < b->samples) - (a->samples > b->samples);
}

static struct function **sorted_functions(const struct tally *tally)
{
	struct function **sorted = xcalloc(tally->functions.count, sizeof(*sorted)), *function;
	size_t count = 0;
	MAP_FOR_EACH(function, &tally->functions)
		sorted[count++] = function;
	qsort(sorted, count, sizeof(*sorted), compare_hottest_first);
	return sorted;
}

static void keep_hottest(struct tally *tally, size_t wanted)
{
	CLEANUP(freep) struct function **sorted = sorted_functions(tally);
	for (size_t i = tally->functions.count; i-- > wanted;) {
		map_remove(&tally->functions, sorted[i]->key);
		symbol_unref(sorted[i]->symbol);
		symbol_unref(sorted[i]->employer.symbol);
		free(sorted[i]);
	}
}

// An async method and its state machine have one key.
static uint64_t name_key(const struct symbol *symbol)
{
	uint64_t module = hash_text(symbol_module_path(symbol), 0);
	CLEANUP(csharp_name_free) struct csharp_name name = { 0 };
	if (!symbol_csharp_name(symbol, &name))
		return hash_text(symbol->name, hash_text(symbol->type, module));
	return hash_text(buffer_string(&name.qualified),
			 hash_text(name.is_nested ? buffer_string(&name.number) : NULL, module));
}

static void count_function(struct tally *tally, struct symbol *symbol)
{
	uint64_t key = name_key(symbol);
	if (symbol->is_unnamed_function)
		key = hash_pair(key, symbol_link_address(symbol));
	struct function *function = map_get(&tally->functions, key);
	if (!function) {
		if (tally->functions.count >= MAX_FUNCTIONS)
			keep_hottest(tally, MAX_FUNCTIONS / 2);
		function = xmemdup(&(struct function){ .key = key, .symbol = symbol_ref(symbol) }, sizeof(*function));
		map_put(&tally->functions, key, function);
	}
	struct recent_leaf *leaf = slot_table_find(&tally->leaves, symbol->slot);
	function->samples += leaf->samples;
	leaf->samples = 0;
	vote(&function->employer, leaf->employer.symbol, leaf->employer.votes);
	symbol_unref(leaf->employer.symbol);
	leaf->employer = (struct employer){ 0 };
}

static void count_recent(struct tally *tally)
{
	while (tally->recent_count) {
		struct symbol *symbol = tally->recent[--tally->recent_count];
		count_function(tally, symbol);
		symbol_unref(symbol);
	}
}

static struct symbol *nearest_named(const struct stack *stack)
{
	struct frame_reader frames = { .stack = stack };
	for (const struct stack_frame *frame; (frame = stack_next_frame(&frames));)
		if (frame->symbol->name && frame->address != ADDRESS_TRUNCATED)
			return frame->symbol;
	return NULL;
}

static void count_leaf(struct tally *tally, const struct stack *stack)
{
	struct symbol *symbol = stack->frames[0].symbol;
	struct recent_leaf *leaf = slot_table_get(&tally->leaves, symbol_slot(symbol));
	if (!symbol->name)
		vote(&leaf->employer, nearest_named(stack), 1);
	if (leaf->samples++)
		return;
	tally->recent[tally->recent_count++] = symbol_ref(symbol);
	if (tally->recent_count == TALLY_RECENT_COUNT)
		count_recent(tally);
}

static enum sink_result put(struct sink *sink, const struct event *event)
{
	struct tally *tally = (struct tally *)sink;
	struct summary *summary = tally->summary;
	enum sink_result result = tally->output->put(tally->output, event);
	if (result == SINK_FULL)
		summary->sources[event->source].lost[LOST_IN_RECORDER]++;
	if (result == SINK_TAKEN)
		summary->sources[event->source].written += source_is_counted(event->source);
	return result;
}

void tally_add_stack(struct tally *tally, const struct event *event)
{
	struct summary *summary = tally->summary;
	const struct stack *stack = event->stack;
	bool truncated = stack->flags & STACK_TRUNCATED;
	summary->stacks++;
	summary->whole_stacks += !truncated;
	summary->approximate_stacks += !truncated && stack->flags & STACK_APPROXIMATE;
	summary->frames += stack->count - truncated;
	summary->named_frames += stack->named_count - truncated;
	if (event->kind == EVENT_CPU_SAMPLE) {
		summary->samples++;
		summary->named_samples += stack->frames[0].symbol->name != NULL;
		count_leaf(tally, stack);
	}
}

static void tick(struct sink *sink, uint64_t now_ns, uint64_t written_ns)
{
	struct sink *output = ((struct tally *)sink)->output;
	output->tick(output, now_ns, written_ns);
}

void tally_init(struct tally *tally, struct sink *output, struct summary *summary)
{
	*tally = (struct tally){ .sink = { put, tick },
				 .output = output,
				 .summary = summary,
				 .leaves = SLOT_TABLE(struct recent_leaf, NULL) };
}

void tally_add_gaps(struct tally *tally, uint64_t from_ns, uint64_t until_ns)
{
	uint64_t total = tally->summary->samples - tally->judged_samples;
	tally->judged_samples = tally->summary->samples;
	count_recent(tally);
	CLEANUP(freep) struct function **sorted = sorted_functions(tally);
	CLEANUP(freep) struct function *files = xcalloc(tally->functions.count + 1, sizeof(*files));
	CLEANUP(map_free) struct map by_name = { 0 };
	size_t count = 0;
	for (size_t i = 0; i < tally->functions.count; i++) {
		struct symbol *symbol = sorted[i]->symbol;
		uint64_t samples = sorted[i]->samples - sorted[i]->judged_samples;
		sorted[i]->judged_samples = sorted[i]->samples;
		if (!samples || symbol->name || !symbol->region->build_id || symbol->region->names_failed)
			continue;
		uint64_t key = hash_text(basename(symbol->region->path), 0);
		struct function *file = map_get(&by_name, key) ?: &files[count++];
		map_put(&by_name, key, file);
		file->symbol = symbol;
		file->samples += samples;
	}
	const char *names[MAX_UNNAMED_MODULES];
	size_t listed = 0;
	for (size_t i = 0; i < count && listed < MAX_UNNAMED_MODULES; i++)
		if (files[i].samples * 50 >= total && (!until_ns || files[i].samples >= FEWEST_HOT_SAMPLES))
			names[listed++] = basename(files[i].symbol->region->path);
	qsort(names, listed, sizeof(*names), compare_strings); // So that each file of a rotation has the same gap.
	CLEANUP(buffer_free) struct buffer list = { 0 };
	for (size_t i = 0; i < listed; i++)
		buffer_printf(&list, "%s%s", i ? ", " : "", names[i]);
	if (list.size)
		gaps_add(&tally->summary->gaps, &(struct gap){ .kind = GAP_HOT_CODE_STRIPPED,
							       .subject = buffer_string(&list),
							       .from_ns = from_ns,
							       .until_ns = until_ns });
}

static char *describe(const struct function *function)
{
	const struct symbol *symbol = function->symbol;
	char *text = symbol->name || symbol->is_unnamed_function
			     ? symbol_describe(symbol)
			     : xasprintf("unnamed code in %s", basename(symbol_module_path(symbol)));
	if (!function->employer.symbol)
		return text;
	CLEANUP(freep) char *own = text;
	CLEANUP(freep) char *employer = symbol_describe(function->employer.symbol);
	return xasprintf("%s, %s %s", own, function->employer.votes < function->samples ? "among others for" : "for",
			 employer);
}

void tally_finish(struct tally *tally)
{
	struct summary *summary = tally->summary;
	tally_add_gaps(tally, 0, 0);
	CLEANUP(freep) struct function **sorted = sorted_functions(tally);
	summary->hottest_count = MIN(tally->functions.count, HOTTEST_COUNT);
	for (size_t i = 0; i < summary->hottest_count; i++)
		summary->hottest[i] = (struct hot_function){ describe(sorted[i]), sorted[i]->samples };
}

void tally_free(struct tally *tally)
{
	count_recent(tally);
	keep_hottest(tally, 0);
	map_free(&tally->functions);
	slot_table_free(&tally->leaves);
}
