#include "events/meter_events.h"

#include <math.h>
#include <strings.h>

#include "base/text.h"
#include "nettrace-reader/payload.h"

#define MAX_VALUE 1e30 // So that sums stay finite.
#define FILETIME_TICKS_PER_S 1e7
#define KEY_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-:/"

// By the event's id.
static const enum meter_step steps[] = {
	[2] = METER_READING_BEGINS,   [3] = METER_READING_ENDS,
	[4] = METER_COUNTER,	      [5] = METER_GAUGE,
	[6] = METER_HISTOGRAM,	      [7] = METER_INSTRUMENT_BEGINS,
	[9] = METER_FAILURE,	      [11] = METER_INSTRUMENT_EXISTS,
	[12] = METER_SERIES_LIMIT,    [13] = METER_HISTOGRAM_LIMIT,
	[14] = METER_FAILURE,	      [15] = METER_SESSION_TAKEN,
	[16] = METER_UP_DOWN_COUNTER, [17] = METER_SETTINGS_DIFFER,
};

// Most numbers come as text.
enum meter_text {
	TEXT_METER,
	TEXT_INSTRUMENT,
	TEXT_UNIT,
	TEXT_TAGS,
	TEXT_DESCRIPTION,
	TEXT_RATE,
	TEXT_VALUE,
	TEXT_LAST_VALUE,
	TEXT_QUANTILES,
	TEXT_SESSION,
	TEXT_CLIENT,
	TEXT_MAX_SERIES,
	TEXT_MAX_HISTOGRAMS,
	TEXT_INTERVAL,
	TEXT_COUNT,
};

static const char *const text_fields[TEXT_COUNT] = {
	[TEXT_METER] = "meterName",
	[TEXT_INSTRUMENT] = "instrumentName",
	[TEXT_UNIT] = "unit",
	[TEXT_TAGS] = "tags",
	[TEXT_DESCRIPTION] = "description",
	[TEXT_RATE] = "rate",
	[TEXT_VALUE] = "value",
	[TEXT_LAST_VALUE] = "lastValue",
	[TEXT_QUANTILES] = "quantiles",
	[TEXT_SESSION] = "runningSessionId",
	[TEXT_CLIENT] = "clientId",
	[TEXT_MAX_SERIES] = "expectedMaxTimeSeries",
	[TEXT_MAX_HISTOGRAMS] = "expectedMaxHistograms",
	[TEXT_INTERVAL] = "expectedRefreshInterval",
};

struct meter_fields {
	struct meter_event *event;
	size_t offsets[TEXT_COUNT]; // In the event's texts, which begin with an empty one.
	uint64_t start_ticks, end_ticks;
};

static void keep_field(void *context, const struct field_value *value)
{
	struct meter_fields *fields = context;
	struct meter_event *event = fields->event;
	const char *name = value->field->name;
	if (value->kind == VALUE_SIGNED && strcmp(name, "count") == 0 && value->integer >= 0)
		event->count = (double)value->integer;
	else if (value->kind == VALUE_REAL && strcmp(name, "sum") == 0 && fabs(value->real) < MAX_VALUE)
		event->sum = value->real;
	else if (value->kind == VALUE_FILETIME)
		*(strcmp(name, "intervalStartTime") == 0 ? &fields->start_ticks : &fields->end_ticks) = value->number;
	for (size_t i = 0; value->kind == VALUE_UTF16 && i < TEXT_COUNT; i++) {
		if (fields->offsets[i] || strcmp(name, text_fields[i]) != 0)
			continue;
		fields->offsets[i] = event->texts.size;
		text_from_utf16(&event->texts, value->bytes);
		buffer_u8(&event->texts, 0);
	}
}

// Some are written in the application's culture, which may have a decimal comma and a minus sign of its own.
static double parse_real(char *text)
{
	static const char minus_sign[] = "\u2212";
	if (text_starts_with(text, minus_sign))
		*(text += strlen(minus_sign) - 1) = '-';
	char *comma = strchr(text, ','), *end;
	if (comma)
		*comma = '.';
	double real = strtod(text, &end);
	return end > text && !*end && fabs(real) < MAX_VALUE ? real : NAN;
}

// "0.5=12;0.95=40;0.99=41"
static void parse_quantiles(struct meter_event *event, char *text)
{
	static const double shares[METER_QUANTILE_COUNT] = { 0.5, 0.95, 0.99 };
	for (size_t i = 0; i < METER_QUANTILE_COUNT; i++)
		event->quantiles[i] = NAN;
	for (char *pair; (pair = strsep(&text, ";"));) {
		double share = parse_real(strsep(&pair, "="));
		for (size_t i = 0; pair && i < METER_QUANTILE_COUNT; i++)
			if (share == shares[i])
				event->quantiles[i] = parse_real(pair);
	}
}

void meter_event_parse(struct meter_event *event, const struct event_schema *schema, struct cursor payload)
{
	struct meter_fields fields = { .event = event };
	event->count = event->sum = NAN;
	event->texts.size = 0;
	buffer_u8(&event->texts, 0);
	bool is_whole = payload_walk(schema, payload.pos, payload.left, keep_field, &fields) >= 0;
	event->step = is_whole && schema->id < ARRAY_SIZE(steps) ? steps[schema->id] : METER_OTHER;

	char *texts[TEXT_COUNT];
	for (size_t i = 0; i < TEXT_COUNT; i++)
		texts[i] = (char *)event->texts.data + fields.offsets[i];
	event->meter = texts[TEXT_METER];
	event->instrument = texts[TEXT_INSTRUMENT];
	event->unit = texts[TEXT_UNIT];
	event->tags = texts[TEXT_TAGS];
	event->description = texts[TEXT_DESCRIPTION];
	event->session = texts[TEXT_SESSION];
	event->client = texts[TEXT_CLIENT];
	event->increase = parse_real(texts[TEXT_RATE]);
	event->value = parse_real(texts[event->step == METER_GAUGE ? TEXT_LAST_VALUE : TEXT_VALUE]);
	event->max_series = parse_real(texts[TEXT_MAX_SERIES]);
	event->max_histograms = parse_real(texts[TEXT_MAX_HISTOGRAMS]);
	event->interval_s = fields.end_ticks > fields.start_ticks
				    ? (double)(fields.end_ticks - fields.start_ticks) / FILETIME_TICKS_PER_S
				    : parse_real(texts[TEXT_INTERVAL]);
	parse_quantiles(event, texts[TEXT_QUANTILES]);
}

void meter_event_free(struct meter_event *event)
{
	buffer_free(&event->texts);
}

bool meter_tags_next(char **rest, const char **key, const char **value)
{
	if (!*rest || !**rest)
		return false;
	*key = strsep(rest, "=");
	*value = *rest ?: "";
	for (char *comma; (comma = *rest ? strchr(*rest, ',') : NULL);) {
		*rest = comma + 1;
		size_t key_length = strspn(*rest, KEY_CHARACTERS);
		if (key_length && (*rest)[key_length] == '=') {
			*comma = '\0';
			return true;
		}
	}
	*rest = NULL;
	return true;
}

bool meter_pattern_matches(const char *pattern, const char *meter, const char *instrument)
{
	size_t length = strcspn(pattern, "\\");
	if (pattern[length] && instrument && strcasecmp(pattern + length + 1, instrument) != 0)
		return false;
	if (length && !pattern[length] && pattern[length - 1] == '*')
		return strncasecmp(pattern, meter, length - 1) == 0;
	return strlen(meter) == length && strncasecmp(pattern, meter, length) == 0;
}
