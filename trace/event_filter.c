#include "trace/event_filter.h"

#include <ctype.h>
#include <stdio.h>

#include "base/text.h"
#include "base/time_units.h"
#include "nettrace-reader/event_text.h"

#define MAX_KEY_SIZE 128

static bool parse_real(const char *text, long double *ret)
{
	char *end;
	*ret = strtold(text, &end);
	return isdigit((unsigned char)text[*text == '-']) && !*end;
}

int event_filter_add(struct event_filter *filter, const char *text, struct error *err)
{
	static const struct {
		const char *sign;
		enum field_test test;
	} tests[] = { { "!=", TEST_NOT_EQUAL }, { ">=", TEST_AT_LEAST }, { "<=", TEST_AT_MOST }, { "==", TEST_EQUAL },
		      { "=", TEST_EQUAL },	{ "~", TEST_CONTAINS },	 { ">", TEST_GREATER },	 { "<", TEST_LESS } };
	struct field_condition condition = { text, .name_length = strcspn(text, "=!~<>") };
	for (size_t i = 0; i < ARRAY_SIZE(tests) && !condition.value; i++) {
		if (text_starts_with(text + condition.name_length, tests[i].sign)) {
			condition.test = tests[i].test;
			condition.value = text + condition.name_length + strlen(tests[i].sign);
		}
	}
	while (condition.name_length && text[condition.name_length - 1] == ' ')
		condition.name_length--;
	if (condition.value) {
		condition.value += strspn(condition.value, " ");
		condition.is_number = parse_real(condition.value, &condition.number);
	}
	if (!condition.value || (condition.test >= TEST_GREATER && !condition.is_number)) {
		error_say(err, ERROR_INPUT, -EINVAL, "--where takes %s, but got '%s'",
			  condition.value ? "a number after < and >" : "a field, a test and a value", text);
		error_advise(err, "For example 'Depth>1' or 'Url~orders', in quotes. The tests are = != ~ > >= < <=.");
		return -EINVAL;
	}
	*ARRAY_PUSH(filter->conditions, filter->count, filter->capacity) = condition;
	return 0;
}

void event_filter_free(struct event_filter *filter)
{
	free(filter->conditions);
}

struct field_trial {
	const struct field_condition *condition;
	char key[MAX_KEY_SIZE]; // The last value, if that was of a field named Key.
	bool has_field, has_match;
};

static bool is_named(const struct field_condition *condition, const char *name)
{
	return strncasecmp(name, condition->text, condition->name_length) == 0 && !name[condition->name_length];
}

// For "!=", whether they are equal.
static bool matches(const struct field_condition *condition, const char *text, const struct field_value *value)
{
	if (condition->test == TEST_CONTAINS)
		return strcasestr(text, condition->value);
	if (condition->test <= TEST_NOT_EQUAL && strcasecmp(text, condition->value) == 0)
		return true;
	long double number;
	if (!condition->is_number)
		return false;
	if (value->kind == VALUE_UNSIGNED || value->kind == VALUE_BOOL)
		number = value->number;
	else if (!parse_real(text, &number))
		return false;
	switch (condition->test) {
	case TEST_GREATER:
		return number > condition->number;
	case TEST_AT_LEAST:
		return number >= condition->number;
	case TEST_LESS:
		return number < condition->number;
	case TEST_AT_MOST:
		return number <= condition->number;
	default:
		return number == condition->number;
	}
}

static void try_value(void *context, const char *name, const char *text, const struct field_value *value)
{
	struct field_trial *trial = context;
	const struct field_condition *condition = trial->condition;
	if (!condition->name_length || is_named(condition, name) ||
	    (strcmp(name, "Value") == 0 && is_named(condition, trial->key))) {
		trial->has_field = true;
		trial->has_match |= matches(condition, text, value);
	}
	snprintf(trial->key, sizeof(trial->key), "%s", strcmp(name, "Key") == 0 ? text : "");
}

bool event_filter_passes(struct event_filter *filter, const struct trace_event *event)
{
	bool passes = true;
	for (struct field_condition *condition = filter->conditions;
	     filter->count && condition < filter->conditions + filter->count; condition++) {
		if (!passes && condition->was_met)
			continue;
		struct field_trial trial = { .condition = condition };
		event_text_values(&event->description->schema, event->payload, try_value, &trial);
		condition->was_met |= trial.has_field;
		passes &= trial.has_field && trial.has_match != (condition->test == TEST_NOT_EQUAL);
	}
	return passes;
}

static void note_duration(void *context, const char *name, const char *text, const struct field_value *value)
{
	static const char *const words[] = { "Duration", "Elapsed", "Latency" };
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = { { "Ns", 1 },	     { "Nanoseconds", 1 },
		      { "Us", NS_PER_US },   { "Microseconds", NS_PER_US },
		      { "Ms", NS_PER_MS },   { "Milliseconds", NS_PER_MS },
		      { "MSec", NS_PER_MS }, { "Seconds", NS_PER_S } };
	(void)value;
	long double *duration_ns = context, number;
	for (size_t i = 0; i < ARRAY_SIZE(words) && *duration_ns < 0; i++) {
		const char *word = strcasestr(name, words[i]);
		for (size_t j = 0; word && j < ARRAY_SIZE(units); j++)
			if (strcasecmp(word + strlen(words[i]), units[j].name) == 0 && parse_real(text, &number))
				*duration_ns = number * units[j].ns;
	}
}

bool event_own_duration(const struct trace_event *event, uint64_t *ret_ns)
{
	long double duration_ns = -1;
	struct cursor payload = event->payload;
	if (event->type->role == ROLE_SWITCH_IN)
		duration_ns = recorded_file_ticks_to_ns(event->file, cursor_varint(&payload));
	else
		event_text_values(&event->description->schema, payload, note_duration, &duration_ns);
	if (duration_ns >= 0)
		*ret_ns = duration_ns < INT64_MAX ? (uint64_t)duration_ns : INT64_MAX;
	return duration_ns >= 0;
}
