#include "events/counter_events.h"

#include <math.h>

#include "base/time_units.h"
#include "nettrace-reader/event_text.h"
#include "nettrace-reader/payload.h"

#define MAX_VALUE 1e30 // So that sums stay finite.
#define MIN_INTERVAL_S 1e-6
#define MAX_INTERVAL_S 1e6

struct counter_numbers {
	double mean, increment, interval_s, count;
};

static void keep_number(void *context, const struct field_value *value)
{
	struct counter_numbers *numbers = context;
	const char *name = value->field->name;
	if (value->kind == VALUE_SIGNED && strcmp(name, "Count") == 0)
		numbers->count = (double)value->integer;
	if (value->kind != VALUE_REAL)
		return;
	if (strcmp(name, "Mean") == 0)
		numbers->mean = value->real;
	else if (strcmp(name, "Increment") == 0)
		numbers->increment = value->real;
	else if (strcmp(name, "IntervalSec") == 0)
		numbers->interval_s = value->real;
}

bool counter_reading_parse(struct counter_reading *reading, const struct event_schema *schema, struct cursor payload)
{
	struct counter_numbers numbers = { NAN, NAN, NAN, NAN };
	if (payload_walk(schema, payload.pos, payload.left, keep_number, &numbers) < 0 || numbers.count == 0 ||
	    !(numbers.interval_s >= MIN_INTERVAL_S && numbers.interval_s <= MAX_INTERVAL_S))
		return false;
	reading->is_rate = !isnan(numbers.increment);
	reading->value = reading->is_rate ? numbers.increment / numbers.interval_s : numbers.mean;
	reading->interval_ns = (uint64_t)(numbers.interval_s * NS_PER_S);
	event_field_text(&reading->unit, schema, payload, "DisplayUnits");
	return fabs(reading->value) < MAX_VALUE && *event_field_text(&reading->name, schema, payload, "Name");
}

void counter_reading_free(struct counter_reading *reading)
{
	buffer_free(&reading->name);
	buffer_free(&reading->unit);
}
