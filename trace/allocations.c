#include "trace/allocations.h"

#include "events/allocation_events.h"
#include "nettrace-reader/event_text.h"

#define MAX_BYTES (UINT64_C(1) << 52)

static uint64_t size_field(const struct trace_event *event, const char *name, uint64_t fallback)
{
	uint64_t size = event_field_number(&event->description->schema, event->payload, name, fallback);
	return MIN(size, MAX_BYTES);
}

bool trace_allocation_bytes(const struct trace_event *event, bool *has_samples, uint64_t *ret)
{
	if (event->type->role == ROLE_ALLOCATION_SAMPLED) {
		*has_samples = true;
		*ret = allocation_sample_bytes(size_field(event, "ObjectSize", 0));
		return true;
	}
	struct cursor oldest_layout = event->payload;
	*ret = size_field(event, "AllocationAmount64", cursor_u32(&oldest_layout));
	return !*has_samples;
}
