// The events of Microsoft-Diagnostics-DiagnosticSource. All its sources share a few, whose fields are the source, a
// name, and named values. Every text here is UTF-16, without its final zero.
#pragma once
#include "base/buffer.h"
#include "base/cursor.h"

#define DIAGNOSTICS_OF_ENTITY_FRAMEWORK "Microsoft.EntityFrameworkCore"
#define DIAGNOSTICS_OF_SQL_CLIENT "SqlClientDiagnosticListener"
#define DIAGNOSTICS_OF_NPGSQL "Npgsql"
#define DIAGNOSTICS_OF_HTTP_HANDLER "HttpHandlerDiagnosticListener"
#define DIAGNOSTIC_EARLIER_NS "EarlierNs" // The value that a restated start gains.

// It points into the payload.
struct diagnostic_event {
	struct cursor source, name;
	struct cursor values;
};

static inline struct diagnostic_event diagnostic_event_read(struct cursor payload)
{
	struct cursor source = cursor_utf16z(&payload), name = cursor_utf16z(&payload);
	return (struct diagnostic_event){ { source.pos, source.left, source.overrun },
					  { name.pos, name.left, name.overrun },
					  { payload.pos, payload.left, payload.overrun } };
}

// Empty if the event has no value of that name.
struct cursor diagnostic_event_value(const struct diagnostic_event *event, const char *name);
// Appends the payload of a start, for an event that comes so much later than the true one.
void diagnostic_event_restate(struct buffer *out, struct cursor payload, uint64_t earlier_ns);

// The decimal number with which the text begins; or 0.
uint64_t utf16_number(struct cursor digits);

// Inline, so that the length of a literal is known.
static inline __attribute__((always_inline)) bool utf16_is(struct cursor text, const char *ascii)
{
	size_t length = strlen(ascii), at = 0;
	if (text.left != 2 * length || (text.overrun && length))
		return false;
		// Four units at a time. Unrolled, a literal becomes constants.
#pragma GCC unroll 16
	for (; at + 4 <= length; at += 4) {
		const uint8_t *four = (const uint8_t *)ascii + at;
		uint64_t units;
		memcpy(&units, text.pos + 2 * at, sizeof(units));
		if (units != (four[0] | (uint64_t)four[1] << 16 | (uint64_t)four[2] << 32 | (uint64_t)four[3] << 48))
			return false;
	}
	for (; at < length; at++)
		if (text.pos[2 * at] != (uint8_t)ascii[at] || text.pos[2 * at + 1])
			return false;
	return true;
}
