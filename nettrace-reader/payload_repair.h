// Makes an EventSource's payload fit the fields that it declares.
//
// The declaration comes from the types of the method's parameters, and the payload from the way it was written:
//   - WriteEvent sends an enum of 1 or 2 bytes as 4.
//   - The compiler widens other integers too, when it picks an overload of WriteEvent that takes ints or longs.
//   - A self-describing source sends a bool as 1 byte, not 4.
//   - A decimal is sent as a double, unless WriteEventCore is given its 16 bytes.
// Nothing in a trace says which applies, so the payloads decide.
#pragma once
#include "base/buffer.h"
#include "base/cursor.h"
#include "nettrace-format/schema.h"

struct payload_repair;

// For the events of one schema, which it borrows. NULL, which the other functions accept, if they can have only one
// encoding.
struct payload_repair *payload_repair_create(const struct event_schema *schema);
void payload_repair_destroy(struct payload_repair *repair);

// The payload with the declared widths, in `space` if it had others. One that no encoding explains is returned as it
// is.
struct cursor payload_repair(struct payload_repair *repair, struct cursor payload, struct buffer *space);

// The payload of one of the runtime's events with its pointers widened to 64 bits, in `space`. `described` is from
// runtime_event_describe, and is that of a 32-bit process.
struct cursor payload_widen_pointers(const struct event_schema *described, struct cursor payload, struct buffer *space);
