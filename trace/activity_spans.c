#include "trace/activity_spans.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/sorted.h"

struct activity_span {
	uint64_t key, start_ns, end_ns;
	uint32_t owner;
	uint32_t twin_count; // In the first with its key: how many have it.
};

void activity_spans_add(struct activity_spans *spans, uint64_t key, uint64_t start_ns, uint64_t end_ns, uint32_t owner)
{
	*ARRAY_PUSH(spans->items, spans->count, spans->capacity) =
		(struct activity_span){ key, start_ns, end_ns, owner, 0 };
}

static int compare_spans(const void *left, const void *right)
{
	const struct activity_span *a = left, *b = right;
	if (a->key != b->key)
		return a->key < b->key ? -1 : 1;
	return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

// Keys are hashes, so their first bits deal the spans into small groups.
static void sort_spans(struct activity_spans *spans)
{
	unsigned shift = __builtin_clzll(spans->count); // 1 to 63.
	size_t group_count = (size_t)1 << (64 - shift);
	CLEANUP(freep) size_t *next = xcalloc(group_count + 1, sizeof(*next));
	for (size_t i = 0; i < spans->count; i++)
		next[(spans->items[i].key >> shift) + 1]++;
	for (size_t group = 1; group < group_count; group++)
		next[group] += next[group - 1];
	struct activity_span *sorted = xcalloc(spans->count, sizeof(*sorted));
	for (size_t i = 0; i < spans->count; i++)
		sorted[next[spans->items[i].key >> shift]++] = spans->items[i];
	for (size_t group = 0, start = 0; group < group_count; start = next[group++])
		if (next[group] - start > 1)
			qsort(sorted + start, next[group] - start, sizeof(*sorted), compare_spans);
	free(spans->items);
	spans->items = sorted;
	spans->capacity = spans->count;
}

// Spans of one key that overlap become one.
void activity_spans_complete(struct activity_spans *spans)
{
	if (spans->count)
		sort_spans(spans);
	struct activity_span *first = NULL, *last = NULL;
	for (size_t i = 0; i < spans->count; i++) {
		struct activity_span span = spans->items[i];
		if (last && last->key == span.key && span.start_ns < last->end_ns) {
			last->end_ns = MAX(last->end_ns, span.end_ns);
			last->owner = last->owner == span.owner ? span.owner : NO_OWNER;
			spans->has_shared_key |= last->owner == NO_OWNER;
			continue;
		}
		last = last ? last + 1 : spans->items;
		*last = span;
		if (!first || first->key != span.key)
			map_put(&spans->first_by_key, span.key, first = last);
		first->twin_count++;
	}
}

void activity_spans_free(struct activity_spans *spans)
{
	free(spans->items);
	map_free(&spans->first_by_key);
	*spans = (struct activity_spans){ 0 };
}

static uint32_t owner_among_twins(const struct activity_span *span, uint64_t time_ns)
{
	span += COUNT_UP_TO(span + 1, span->twin_count - 1, start_ns, time_ns);
	return span->start_ns <= time_ns && time_ns <= span->end_ns ? span->owner : NO_OWNER;
}

uint32_t activity_spans_find(const struct activity_spans *spans, uint64_t key, uint64_t time_ns)
{
	const struct activity_span *first = map_get(&spans->first_by_key, key);
	return first ? owner_among_twins(first, time_ns) : NO_OWNER;
}

uint32_t activity_spans_owner(const struct activity_spans *spans, uint64_t process_key,
			      const struct activity_path *path, uint64_t time_ns)
{
	struct activity_path lineage[ACTIVITY_PATH_MAX_DEPTH];
	for (size_t depth = activity_path_lineage(path, lineage); depth > 0; depth--) {
		uint32_t owner =
			activity_spans_find(spans, activity_path_key(&lineage[depth - 1], process_key), time_ns);
		if (owner != NO_OWNER)
			return owner;
	}
	return NO_OWNER;
}
