// Conditions on an event's fields, such as "Depth>1" and "Url~orders".
#pragma once
#include "trace/trace.h"

enum field_test {
	TEST_EQUAL,	// =
	TEST_NOT_EQUAL, // !=
	TEST_CONTAINS,	// ~
	TEST_GREATER,	// >
	TEST_AT_LEAST,	// >=
	TEST_LESS,	// <
	TEST_AT_MOST,	// <=
};

struct field_condition {
	const char *text; // Borrowed. It starts with the field's name, which is empty for any field.
	size_t name_length;
	enum field_test test;
	const char *value;
	bool is_number;
	long double number; // It holds every 64-bit integer.
	bool was_met;	    // Some event had the field.
};

// A zeroed struct lets every event pass.
struct event_filter {
	struct field_condition *conditions;
	size_t count, capacity;
};

// ERROR_INPUT unless the text is a name, a test and a value.
MUST_CHECK int event_filter_add(struct event_filter *filter, const char *text, struct error *err);
// Also serves as a CLEANUP guard.
void event_filter_free(struct event_filter *filter);

// Whether every condition holds for some field of its name, at any depth; for "!=", for all of them. An event without
// the field does not pass. Names and texts are compared in any case, and a DiagnosticSource's argument is a field.
bool event_filter_passes(struct event_filter *filter, const struct trace_event *event);

// Takes the duration from a field that has one with its unit, such as DurationNs. False if there is none.
bool event_own_duration(const struct trace_event *event, uint64_t *ret_ns);
