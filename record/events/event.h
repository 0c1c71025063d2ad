// The one record into which every source's events turn, on their way from the merge to the sinks.
#pragma once
#include "events/event_type.h"
#include "events/source.h"
#include "process/process.h"
#include "record/events/stack.h"

#define CPU_UNKNOWN UINT16_MAX

enum event_kind {
	EVENT_DATA,	     // It has a type and a payload.
	EVENT_CPU_SAMPLE,    // The rest have no type.
	EVENT_PROCESS_START, // Of thread->process.
	EVENT_PROCESS_END,
	EVENT_RUNTIME_REACHED, // So that a trace names the process even if it gives no event.
	EVENT_LOST,	       // The payload is a struct loss.
	EVENT_CODE_LOADED,     // The payload is a counted pointer to a symbol. These two never reach a sink.
	EVENT_CODE_UNLOADED,   // The payload is a struct unloaded_method.
};

struct loss {
	uint64_t count;
	enum source source;
	enum loss_place place;
};

struct event {
	uint64_t time_ns;
	const struct event_type *type;
	struct thread *thread; // Counted references. NULL for an event of the whole recording,
	struct stack *stack;   // and for one without a stack.
	uint16_t cpu;
	uint16_t payload_size;
	uint8_t kind;
	uint8_t source;
	bool has_activity_id, has_related_id;
	uint8_t data[]; // The payload, then the ids that it has.
};

static inline size_t event_size(const struct event *event)
{
	return ALIGN_UP(
		sizeof(*event) + event->payload_size + (event->has_activity_id + event->has_related_id) * GUID_SIZE, 8);
}

static inline const uint8_t *event_activity_id(const struct event *event)
{
	return event->has_activity_id ? event->data + event->payload_size : NULL;
}

static inline const uint8_t *event_related_id(const struct event *event)
{
	return event->has_related_id ? event->data + event->payload_size + event->has_activity_id * GUID_SIZE : NULL;
}

// A late event can follow the end of its process, so whoever keeps what events begin must ask.
static inline bool process_had_ended(const struct process *process, uint64_t time_ns)
{
	return process->end_ns && process->end_ns < time_ns;
}

// Drops the references that the event holds.
void event_release(struct event *event);
