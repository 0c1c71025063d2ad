// Visits the fields of an event's payload, as its schema lays them out.
#pragma once
#include "base/cursor.h"
#include "nettrace-format/schema.h"

enum field_value_kind {
	VALUE_BOOL,	// number: 0 is false, anything else true.
	VALUE_UNSIGNED, // number
	VALUE_SIGNED,	// integer
	VALUE_REAL,	// real
	VALUE_FILETIME, // number: units of 100 ns since 1601, in UTC.
	VALUE_GUID,	// bytes
	VALUE_UTF8,	// bytes: a character, or an array of them up to its first zero. Not checked to be valid.
	VALUE_UTF16,	// bytes: the same, or a string.
	VALUE_STRUCT,	// Its members follow, then VALUE_END.
	VALUE_ARRAY,	// Its elements follow, then VALUE_END.
	VALUE_END,	// field is the struct or array that ends.
};

struct field_value {
	const struct field *field;
	enum field_value_kind kind;
	const uint8_t *at; // Where it lies in the payload, unless it is a struct or an array.
	union {
		uint64_t number;
		int64_t integer;
		double real;
		struct cursor bytes;
	};
};

typedef void payload_visitor(void *context, const struct field_value *value);

// Returns how many bytes follow the last field. -EBADMSG if the payload ends too soon, or the fields nest or repeat
// beyond reason; those before that point have been visited, and every struct and array has had its end.
// visit may be NULL.
long payload_walk(const struct event_schema *schema, const uint8_t *payload, size_t size, payload_visitor *visit,
		  void *context);
// The first value of that name, at any depth. Of the kind VALUE_END if there is none.
struct field_value payload_find(const struct event_schema *schema, struct cursor payload, const char *name);
