#include "events/diagnostic_source.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

struct cursor diagnostic_event_value(const struct diagnostic_event *event, const char *name)
{
	struct cursor values = event->values;
	for (size_t count = cursor_u16(&values); count && !values.overrun; count--) {
		struct cursor key = cursor_utf16z(&values), value = cursor_utf16z(&values);
		if (value.left && utf16_is(key, name))
			return value;
	}
	return (struct cursor){ 0 };
}

void diagnostic_event_restate(struct buffer *out, struct cursor payload, uint64_t earlier_ns)
{
	struct cursor values = diagnostic_event_read(payload).values;
	buffer_put(out, payload.pos, payload.left - values.left);
	buffer_u16(out, cursor_u16(&values) + 1);
	char number[24];
	snprintf(number, sizeof(number), "%" PRIu64, earlier_ns);
	text_to_utf16z(out, DIAGNOSTIC_EARLIER_NS);
	text_to_utf16z(out, number);
	buffer_put(out, values.pos, values.left);
}

uint64_t utf16_number(struct cursor digits)
{
	uint64_t number = 0;
	for (uint16_t unit; (unit = cursor_u16(&digits)) >= '0' && unit <= '9' && number < UINT64_MAX / 10;)
		number = number * 10 + (unit - '0');
	return number;
}
