// Takes the input as each kind of text, and as the payload of one of DiagnosticSource's events.
#include "events/redactor.h"

#include "events/activities.h"
#include "events/redaction.h"
#include "nettrace-reader/payload.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void ignore_end(void *context, struct activity *activity, enum activity_outcome outcome)
{
	(void)context, (void)activity, (void)outcome;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(freep) char *text = xstrndup((const char *)data, size);
	static void (*const others[])(struct buffer *, const char *) = { redact_url, redact_message,
									 redact_request_path, redact_route_values };
	for (size_t kind = 0; kind < 2 + ARRAY_SIZE(others); kind++) {
		CLEANUP(buffer_free) struct buffer out = { 0 };
		if (kind < 2)
			redact_sql(&out, text, kind);
		else
			others[kind - 2](&out, text);
		if (out.size > strlen(text))
			abort();
	}

	static const struct field fields[] = { { "SourceName", FIELD_UTF16Z, 0 }, { "Sql", FIELD_UTF16Z, 0 },
					       { "Arguments", FIELD_ARRAY, 0 },	  { "", FIELD_STRUCT, 2 },
					       { "Key", FIELD_UTF16Z, 0 },	  { "Value", FIELD_UTF16Z, 0 } };
	static const struct event_schema schema = { PROVIDER_DIAGNOSTIC_SOURCE, "ActivityStart", .fields = fields,
						    .field_count = ARRAY_SIZE(fields) };
	const struct event_type type = { 0, &schema };
	CLEANUP(redactor_free) struct redactor redactor = { 0 };
	struct cursor redacted = redactor_apply(&redactor, &type, cursor_over(data, size));
	if (redacted.left > size || payload_walk(&schema, redacted.pos, redacted.left, NULL, NULL) !=
					    payload_walk(&schema, data, size, NULL, NULL))
		abort();

	struct activities *activities = activities_create(ignore_end, NULL);
	struct keyed_event event = { .description = event_descriptions_get(&redactor.descriptions, &type),
				     .payload = cursor_over(data, size) };
	struct activity activity;
	activities_start(activities, &event, &activity);
	activities_stop(activities, &event);
	activities_destroy(activities);
	return 0;
}
