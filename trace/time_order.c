#include "trace/time_order.h"

struct held_event {
	struct trace_event event;
	struct nettrace_event raw;
	size_t size;
	uint64_t frames[]; // The activity ids and the payload follow them.
};

static bool is_before(const struct held_event *a, const struct held_event *b)
{
	if (a->event.time_ns != b->event.time_ns)
		return a->event.time_ns < b->event.time_ns;
	return a->event.ordinal < b->event.ordinal;
}

// Copies the bytes to *next, and moves that on. NULL stays NULL.
static const void *copy_to(uint8_t **next, const void *bytes, size_t size)
{
	if (!bytes)
		return NULL;
	*next += size;
	return memcpy(*next - size, bytes, size);
}

void time_order_hold(struct time_order *order, const struct trace_event *event)
{
	const struct nettrace_event *raw = event->raw;
	size_t frames_size = raw->frame_count * sizeof(*raw->frames);
	size_t ids_size = (raw->activity_id ? GUID_SIZE : 0) + (raw->related_activity_id ? GUID_SIZE : 0);
	size_t size = sizeof(struct held_event) + frames_size + ids_size + raw->payload_size;
	struct held_event *held = xmalloc(size);
	*held = (struct held_event){ *event, *raw, size };
	uint8_t *next = (uint8_t *)held->frames;
	held->raw.frames = copy_to(&next, raw->frames, frames_size);
	held->raw.activity_id = copy_to(&next, raw->activity_id, GUID_SIZE);
	held->raw.related_activity_id = copy_to(&next, raw->related_activity_id, GUID_SIZE);
	held->raw.payload = copy_to(&next, raw->payload, raw->payload_size);
	held->raw.thread_name = NULL;
	held->raw.stack_note = NULL;
	held->event.payload = cursor_over(held->raw.payload, raw->payload_size);
	held->event.raw = &held->raw;

	order->bytes += size;
	order->heap = array_reserve(order->heap, &order->capacity, order->count + 1, sizeof(struct held_event *));
	size_t at = order->count++;
	for (; at && is_before(held, order->heap[(at - 1) / 2]); at = (at - 1) / 2)
		order->heap[at] = order->heap[(at - 1) / 2];
	order->heap[at] = held;
}

struct trace_event *time_order_take(struct time_order *order, uint64_t until_ns)
{
	struct held_event **heap = order->heap;
	if (!order->count ||
	    (heap[0]->event.time_ns > until_ns && order->bytes <= TIME_ORDER_MAX_BYTES + order->more_bytes))
		return NULL;
	struct held_event *oldest = heap[0], *last = heap[--order->count];
	size_t at = 0;
	for (size_t child; (child = 2 * at + 1) < order->count; at = child) {
		child += child + 1 < order->count && is_before(heap[child + 1], heap[child]);
		if (!is_before(heap[child], last))
			break;
		heap[at] = heap[child];
	}
	heap[at] = last;
	order->bytes -= oldest->size;
	return &oldest->event;
}

void time_order_free(struct time_order *order)
{
	for (size_t i = 0; i < order->count; i++)
		free(order->heap[i]);
	free(order->heap);
}
