#include "report/time_order.h"

#define MAX_HELD_SIZE (64 << 20)

struct timed_text {
	uint64_t time_ns;
	size_t start, end;
};

static int compare_times(const void *left, const void *right)
{
	const struct timed_text *a = left, *b = right;
	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return (a->start > b->start) - (a->start < b->start);
}

static void release_until(struct time_order *order, uint64_t time_ns, struct buffer *out)
{
	if (order->count > 1)
		qsort(order->items, order->count, sizeof(*order->items), compare_times);
	struct buffer kept_text = { 0 };
	size_t kept = 0;
	for (size_t i = 0; i < order->count; i++) {
		struct timed_text item = order->items[i];
		size_t start = kept_text.size;
		buffer_put(item.time_ns <= time_ns ? out : &kept_text, order->text.data + item.start,
			   item.end - item.start);
		if (item.time_ns > time_ns)
			order->items[kept++] = (struct timed_text){ item.time_ns, start, kept_text.size };
	}
	order->count = order->kept = kept;
	order->text.size = 0;
	buffer_put(&order->text, kept_text.data, kept_text.size);
	buffer_free(&kept_text);
}

void time_order_add(struct time_order *order, uint64_t time_ns, bool sorted, struct buffer *out)
{
	size_t start = order->count ? order->items[order->count - 1].end : 0;
	*ARRAY_PUSH(order->items, order->count, order->capacity) =
		(struct timed_text){ time_ns, start, order->text.size };
	if (order->text.size >= MAX_HELD_SIZE)
		time_order_drain(order, out);
	else if (sorted &&
		 order->count >= 2 * order->kept) // Or texts far in the future would be sorted for each event.
		release_until(order, time_ns, out);
}

void time_order_drain(struct time_order *order, struct buffer *out)
{
	release_until(order, UINT64_MAX, out);
}

void time_order_free(struct time_order *order)
{
	buffer_free(&order->text);
	free(order->items);
}
