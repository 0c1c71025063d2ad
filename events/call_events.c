#include "events/call_events.h"

#include "events/own_events.h"

#define ENTER_FIELD_COUNT 3

static const struct field fields[] = {
	{ "Function", FIELD_UTF16Z, 0 }, { "Parameters", FIELD_UTF16Z, 0 }, { "StackPointer", FIELD_U64, 0 },
	{ "DurationNs", FIELD_U64, 0 },	 { "CpuNs", FIELD_U64, 0 },
};
const struct event_schema own_call_enter = { OWN_EVENT(OWN_CALL_ENTER, CALL_ENTER), .fields = fields,
					     .field_count = ENTER_FIELD_COUNT };
const struct event_schema own_call_exit = { OWN_EVENT(OWN_CALL_EXIT, CALL_EXIT), FIELDS(fields) };

bool call_payload_parse(struct cursor payload, bool is_exit, struct call_payload *ret)
{
	ret->function = cursor_utf16z(&payload);
	ret->parameters = cursor_utf16z(&payload);
	ret->stack_pointer = cursor_u64(&payload);
	ret->duration_ns = is_exit ? cursor_u64(&payload) : 0;
	ret->cpu_ns = is_exit ? cursor_u64(&payload) : 0;
	return !payload.overrun;
}
