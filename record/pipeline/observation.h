// An event as its source has it: with borrowed bytes, and a stack that is not unwound yet.
#pragma once
#include "record/events/event.h"
#include "unwind/capture.h"

struct observation {
	uint64_t time_ns;
	enum event_kind kind;
	enum source source;
	unsigned cpu; // Or CPU_UNKNOWN.
	const struct event_type *type;
	const void *payload;
	uint16_t payload_size;
	const uint8_t *activity_id, *related_id; // GUID_SIZE bytes each, or NULL.
	const struct capture *capture;		 // NULL for no stack.
};

// A copy that owns all its bytes, in one allocation; release it with free(). *size tells how large it is.
struct observation *observation_copy(const struct observation *observation, size_t *size);
