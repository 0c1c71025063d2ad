// Hands a recording's events to the decoding and pairing in events/.
#pragma once
#include "events/event_description.h"
#include "record/events/event.h"

static inline uint64_t event_process_key(const struct event *event)
{
	return event->thread->process->serial;
}

// False unless the event has a type and a thread. *ret points into it.
static inline bool event_to_keyed(struct event_descriptions *descriptions, const struct event *event,
				  struct keyed_event *ret)
{
	if (event->kind != EVENT_DATA || !event->thread)
		return false;
	*ret = (struct keyed_event){ .time_ns = event->time_ns,
				     .process_key = event_process_key(event),
				     .thread_key = event->thread->tid,
				     .description = event_descriptions_get(descriptions, event->type),
				     .payload = cursor_over(event->data, event->payload_size),
				     .activity_id = event_activity_id(event),
				     .related_id = event_related_id(event) };
	return true;
}
