// The input is events, each a byte for its kind, one for the step of its time, one for its size, and its payload.
#include <assert.h>

#include "dotnet/object_follower.h"
#include "events/own_events.h"
#include "nettrace-format/runtime_events.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool check_event(void *context, const struct stream_event *event)
{
	(void)context;
	assert(event->id == OWN_LIVE_OBJECT ? live_object_event_parse(event->payload, &(struct live_object_event){ 0 })
					    : live_check_event_parse(event->payload, &(struct live_check_event){ 0 }));
	return event->time_ns % 64;
}

static void ignore_gap(void *context)
{
	(void)context;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint32_t ids[] = { FOLLOWED_EVENT_IDS };
	struct object_follower *follower =
		object_follower_create((struct follower_output){ check_event, ignore_gap, NULL }, size % 2 ? 4 : 8);
	uint64_t time_ns = 1000;
	for (struct cursor c = cursor_over(data, size); c.left && !c.overrun;) {
		struct stream_event event = { .id = ids[cursor_u8(&c) % ARRAY_SIZE(ids)] };
		event.time_ns = time_ns += cursor_u8(&c) - 8;
		size_t payload_size = cursor_u8(&c) % 64;
		event.payload = cursor_split(&c, payload_size);
		object_follower_feed(follower, &event);
	}
	object_follower_end(follower, time_ns);
	object_follower_destroy(follower);
	return 0;
}
