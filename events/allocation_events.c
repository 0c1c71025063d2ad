#include "events/allocation_events.h"

#include <math.h>

#include "base/macros.h"

#define SAMPLING_MEAN_BYTES 102400.0
#define MAX_BYTES (UINT64_C(1) << 52)

// Each byte has the same chance of being sampled. An object stands for its size over its chance.
uint64_t allocation_sample_bytes(uint64_t size)
{
	double bytes = MIN(size, MAX_BYTES) ?: 1;
	return bytes / -expm1(-bytes / SAMPLING_MEAN_BYTES);
}

bool allocation_event_parse(struct cursor payload, bool is_tick, unsigned pointer_size, struct allocation_event *ret)
{
	cursor_skip(&payload, (is_tick ? 2 : 1) * sizeof(uint32_t) + sizeof(uint16_t)); // Up to ClrInstanceID.
	uint64_t amount = is_tick ? cursor_u64(&payload) : 0;
	cursor_skip(&payload, pointer_size); // TypeID
	ret->type_name = cursor_utf16z(&payload);
	cursor_skip(&payload, is_tick ? sizeof(uint32_t) : 0); // HeapIndex
	ret->address = cursor_uint(&payload, pointer_size);
	bool is_whole = !payload.overrun;
	ret->size = cursor_u64(&payload); // A tick has it from its version 4 on.
	ret->bytes = is_tick ? MIN(amount, MAX_BYTES) : allocation_sample_bytes(ret->size);
	return is_whole && ret->address;
}
