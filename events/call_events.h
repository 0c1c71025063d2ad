// The events of --calls. Their names and fields are a contract with users.
#pragma once
#include "base/buffer.h"
#include "base/cursor.h"
#include "nettrace-format/schema.h"

#define CALL_ENTER "CallEnter"
#define CALL_EXIT "CallExit"

// Text Function, text Parameters, u64 StackPointer. Its stack ends in the function.
extern const struct event_schema own_call_enter;
// The same, then u64 DurationNs, u64 CpuNs.
extern const struct event_schema own_call_exit;

struct call_payload {
	struct cursor function, parameters; // UTF-16
	uint64_t stack_pointer;
	uint64_t duration_ns, cpu_ns; // Of an exit.
};

// *ret points into the payload. False if that is cut short.
bool call_payload_parse(struct cursor payload, bool is_exit, struct call_payload *ret);
