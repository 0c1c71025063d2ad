#include "events/diagnostic_source.h"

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
