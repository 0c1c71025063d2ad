#include "record/sinks/tally.h"

#include <xxhash.h>

#define MAX_FUNCTIONS 4096
#define MAX_UNNAMED_MODULES 4

struct function {
	uint64_t key, samples;
	struct symbol *symbol;
};

struct recent_leaf {
	uint32_t generation;
	uint64_t samples;
};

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
		free(sorted[i]);
	}
}

static void count_function(struct tally *tally, struct symbol *symbol)
{
	uint64_t key = hash_text(symbol->name, hash_text(symbol->type, hash_text(symbol_module_path(symbol), 0)));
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
}

static void count_recent(struct tally *tally)
{
	while (tally->recent_count) {
		struct symbol *symbol = tally->recent[--tally->recent_count];
		count_function(tally, symbol);
		symbol_unref(symbol);
	}
}

static void count_leaf(struct tally *tally, struct symbol *symbol)
{
	struct recent_leaf *leaf = slot_table_get(&tally->leaves, symbol_slot(symbol));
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
		summary->hottest_total++;
		count_leaf(tally, stack->frames[0].symbol);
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

void tally_add_gaps(struct tally *tally)
{
	count_recent(tally);
	CLEANUP(freep) struct function **sorted = sorted_functions(tally);
	uint64_t total = tally->summary->hottest_total;
	CLEANUP(buffer_free) struct buffer list = { 0 };
	for (size_t i = 0, listed = 0; i < tally->functions.count && sorted[i]->samples * 50 >= total; i++) {
		const struct symbol *symbol = sorted[i]->symbol;
		if (!symbol->name && symbol->region->build_id && listed++ < MAX_UNNAMED_MODULES)
			buffer_printf(&list, "%s%s", list.size ? ", " : "", basename(symbol->region->path));
	}
	if (list.size)
		gaps_add(&tally->summary->gaps,
			 &(struct gap){ .kind = GAP_HOT_CODE_STRIPPED, .subject = buffer_string(&list) });
}

void tally_finish(struct tally *tally)
{
	struct summary *summary = tally->summary;
	tally_add_gaps(tally);
	CLEANUP(freep) struct function **sorted = sorted_functions(tally);
	summary->hottest_count = MIN(tally->functions.count, HOTTEST_COUNT);
	for (size_t i = 0; i < summary->hottest_count; i++)
		summary->hottest[i] = (struct hot_function){ symbol_describe(sorted[i]->symbol), sorted[i]->samples };
}

void tally_free(struct tally *tally)
{
	count_recent(tally);
	keep_hottest(tally, 0);
	map_free(&tally->functions);
	slot_table_free(&tally->leaves);
}
