#include "record/pipeline/merge.h"

#define BUCKET_SHIFT 24
#define FIRST_BUCKET_SIZE 2048
#define FETCH_DISTANCE 8

struct bucket {
	uint64_t number;
	struct buffer events;
	size_t count;
	size_t bytes;
};

struct place {
	uint64_t time_ns;
	size_t offset;
};

struct merge {
	uint64_t next_bucket; // The number of the first that is still filling.
	size_t bytes;
	struct map buckets; // Those that have events, by number.

	struct bucket open; // The one whose turn it is.
	struct place *order, *spare;
	size_t order_capacity, spare_capacity, position;
};

struct merge *merge_create(uint64_t start_ns)
{
	struct merge *merge = xcalloc(1, sizeof(*merge));
	merge->next_bucket = start_ns >> BUCKET_SHIFT;
	return merge;
}

void merge_destroy(struct merge *merge)
{
	if (!merge)
		return;
	while (merge_peek(merge, UINT64_MAX))
		merge_pop(merge);
	buffer_free(&merge->open.events);
	map_free(&merge->buckets);
	free(merge->order);
	free(merge->spare);
	free(merge);
}

struct event *merge_add(struct merge *merge, const struct event *head)
{
	uint64_t number = MAX(head->time_ns >> BUCKET_SHIFT, merge->next_bucket);
	struct bucket *bucket = map_get(&merge->buckets, number);
	if (!bucket) {
		bucket = xmemdup(&(struct bucket){ .number = number }, sizeof(*bucket));
		buffer_reserve(&bucket->events, FIRST_BUCKET_SIZE);
		map_put(&merge->buckets, number, bucket);
	}
	size_t size = event_size(head);
	struct event *event = (struct event *)buffer_extend(&bucket->events, size);
	*event = *head;
	// A stack that has only one user besides the cache is new.
	for (const struct stack *stack = head->stack; stack && stack->references <= 2; stack = stack->callers)
		size += stack_size(stack);
	bucket->count++;
	bucket->bytes += size;
	merge->bytes += size;
	return event;
}

static size_t end_of_run(const struct place *places, size_t start, size_t count)
{
	size_t end = MIN(start + 1, count);
	while (end < count && places[end].time_ns >= places[end - 1].time_ns)
		end++;
	return end;
}

// A stable merge sort of the runs that are there: each ring and stream delivers in order, so they are few and long.
static void sort_places(struct merge *merge, size_t count)
{
	while (end_of_run(merge->order, 0, count) < count) {
		const struct place *from = merge->order;
		struct place *to = array_reserve(merge->spare, &merge->spare_capacity, count, sizeof(*to));
		for (size_t start = 0, end; start < count; start = end) {
			size_t middle = end_of_run(from, start, count), a = start, b = middle;
			end = end_of_run(from, middle, count);
			for (size_t i = start; i < end; i++)
				to[i] = from[b == end || (a < middle && from[a].time_ns <= from[b].time_ns) ? a++
													    : b++];
		}
		size_t capacity = merge->spare_capacity;
		merge->spare = merge->order;
		merge->spare_capacity = merge->order_capacity;
		merge->order = to;
		merge->order_capacity = capacity;
	}
}

static struct bucket *oldest_bucket(const struct merge *merge)
{
	struct bucket *oldest = map_get(&merge->buckets, merge->next_bucket), *bucket;
	if (oldest)
		return oldest;
	MAP_FOR_EACH(bucket, &merge->buckets)
		oldest = !oldest || bucket->number < oldest->number ? bucket : oldest;
	return oldest;
}

static void open_bucket(struct merge *merge, struct bucket *bucket)
{
	struct bucket *open = &merge->open;
	merge->next_bucket = bucket->number + 1;
	merge->bytes -= bucket->bytes;
	buffer_free(&open->events);
	*open = *bucket;
	free(map_remove(&merge->buckets, bucket->number));

	merge->position = 0;
	prefetch_all(open->events.data, MIN(open->events.size, FIRST_BUCKET_SIZE));
	merge->order = array_reserve(merge->order, &merge->order_capacity, open->count, sizeof(*merge->order));
	for (size_t i = 0, offset = 0; i < open->count; i++) {
		const struct event *event = (const struct event *)(open->events.data + offset);
		merge->order[i] = (struct place){ event->time_ns, offset };
		offset += event_size(event);
		if (i < FETCH_DISTANCE) // They have left the CPU's caches while they waited.
			stack_prefetch(event->stack);
	}
	sort_places(merge, open->count);
}

struct event *merge_ahead(const struct merge *merge, size_t distance)
{
	size_t position = merge->position + distance;
	return position < merge->open.count ? (struct event *)(merge->open.events.data + merge->order[position].offset)
					    : NULL;
}

struct event *merge_peek(struct merge *merge, uint64_t before_ns)
{
	if (merge->position < merge->open.count)
		return merge_ahead(merge, 0);
	uint64_t limit = before_ns >> BUCKET_SHIFT;
	if (merge->next_bucket >= limit)
		return NULL;
	struct bucket *bucket = oldest_bucket(merge);
	if (bucket && bucket->number < limit) {
		open_bucket(merge, bucket);
		return merge_ahead(merge, 0);
	}
	if (before_ns != UINT64_MAX)
		merge->next_bucket = limit;
	return NULL;
}

void merge_pop(struct merge *merge)
{
	event_release(merge_ahead(merge, 0));
	const struct event *later = merge_ahead(merge, FETCH_DISTANCE);
	if (later)
		stack_prefetch(later->stack);
	merge->position++;
}

uint64_t merge_horizon_ns(const struct merge *merge)
{
	return merge->next_bucket << BUCKET_SHIFT;
}

size_t merge_bytes(const struct merge *merge)
{
	return merge->bytes;
}
