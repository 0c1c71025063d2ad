// An event for people and for programs: its name, its fields as one line or as JSON, and single fields by name.
// Pass each schema through runtime_event_describe first, so that the runtime's own events have names and fields.
#pragma once
#include "base/json.h"
#include "nettrace-reader/payload.h"

// The name as TraceEvent shows it, without the provider: "GC/Start", "Request/Start" for an EventSource's
// RequestStart, "EventID(7)" for one that has none. Not yet safe for a terminal.
void event_text_name(struct buffer *out, const struct event_schema *schema);

// Appends ` Name=value` for each field, each after a space; safe for a terminal. Text is quoted, and enumerated values
// are named. Bytes that no field describes appear as ` Undecoded=hex`.
void event_text_fields(struct buffer *out, const struct event_schema *schema, struct cursor payload);
// The same as an object.
void event_text_json(struct json *json, const char *key, const struct event_schema *schema, struct cursor payload);
// Visits each single value, at any depth, with its text as JSON has it. An array's elements have the array's name.
typedef void event_value_visitor(void *context, const char *name, const char *text, const struct field_value *value);
void event_text_values(const struct event_schema *schema, struct cursor payload, event_value_visitor *visit,
		       void *context);

#define GUID_TEXT_SIZE 37
void event_text_guid(char text[GUID_TEXT_SIZE], const uint8_t guid[GUID_SIZE]);

// The first number of that name, rounded towards 0 and in two's complement if negative; or the fallback.
uint64_t event_field_number(const struct event_schema *schema, struct cursor payload, const char *name,
			    uint64_t fallback);
// Empties `out`, and returns in it the first text of that name, as UTF-8; "" if there is none.
const char *event_field_text(struct buffer *out, const struct event_schema *schema, struct cursor payload,
			     const char *name);
