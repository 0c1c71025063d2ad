#include "analysis/command.h"

#include <inttypes.h>
#include <stdio.h>

#include "analysis/pods.h"
#include "base/text.h"
#include "base/time_units.h"

#define NS_DIGITS 9

// The members of struct scope_options that are texts.
static const struct text_scope {
	const char *option, *key;
	const char *words; // That precede its value.
	size_t offset;
} text_scopes[] = {
	{ "--host", "host", "host", offsetof(struct scope_options, host) },
	{ "--pod", "pod", "pod", offsetof(struct scope_options, pod) },
	{ "--process", "process", "process", offsetof(struct scope_options, process) },
	{ "--thread", "thread", "thread", offsetof(struct scope_options, thread) },
	{ "--route", "route", "route", offsetof(struct scope_options, route) },
	{ "--trace-id", "traceId", "trace id", offsetof(struct scope_options, trace_id) },
	{ "--activity", "activity", "activity", offsetof(struct scope_options, activity) },
	{ "--root", "root", "under", offsetof(struct scope_options, root) },
};

static const char *value_of(const struct scope_options *options, const struct text_scope *scope)
{
	return *(const char *const *)((const char *)options + scope->offset);
}

static void put_seconds(struct buffer *out, uint64_t ns)
{
	buffer_printf(out, "%" PRIu64 ".%0*" PRIu64, ns / NS_PER_S, NS_DIGITS, ns % NS_PER_S);
	while (out->data[out->size - 1] == '0')
		out->size--;
	out->size -= out->data[out->size - 1] == '.';
}

static struct time_range_text clock_span_text(struct clock_span span)
{
	CLEANUP(buffer_free) struct buffer end = { 0 };
	if (span.to_ns != UINT64_MAX && span.from_ns) {
		buffer_u8(&end, '+');
		put_seconds(&end, span.to_ns - span.from_ns);
		buffer_u8(&end, 's');
	} else if (span.to_ns != UINT64_MAX) {
		buffer_text(&end, clock_text_iso(span.to_ns).text);
	}
	struct time_range_text range;
	snprintf(range.text, sizeof(range.text), "%s,%s", span.from_ns ? clock_text_iso(span.from_ns).text : "",
		 buffer_string(&end));
	return range;
}

struct time_range_text time_range_text(const struct trace *trace, uint64_t from_ns, uint64_t to_ns)
{
	const struct trace_contents *contents = trace_contents(trace);
	uint64_t start_ns = contents->start_unix_ns;
	if (contents->is_set && start_ns)
		return clock_span_text(
			(struct clock_span){ start_ns + from_ns, to_ns ? start_ns + to_ns : UINT64_MAX });
	CLEANUP(buffer_free) struct buffer text = { 0 };
	put_seconds(&text, from_ns);
	buffer_u8(&text, ',');
	if (to_ns)
		put_seconds(&text, to_ns);
	struct time_range_text range;
	snprintf(range.text, sizeof(range.text), "%s", buffer_string(&text));
	return range;
}

// Appends an option of the scope, unless the words have it.
static void put_option(struct buffer *out, const char *const *words, const char *option, const char *value)
{
	for (; *words; words++)
		if (strcmp(*words, option) == 0)
			return;
	buffer_printf(out, " %s", option);
	if (value) {
		buffer_u8(out, ' ');
		text_put_shell_word(out, value);
	}
}

char *next_command(const struct trace_scan *scan, const char *verb, const char *const *words)
{
	const struct scope_options *options = &scan->scope->options;
	struct buffer out = { 0 };
	buffer_printf(&out, "rec-trace %s %s", verb, trace_contents(scan->trace)->shell_words);
	for (const char *const *word = words; *word; word++) {
		buffer_u8(&out, ' ');
		text_put_shell_word(&out, *word);
	}
	for (size_t i = 0; i < ARRAY_SIZE(text_scopes); i++)
		if (value_of(options, &text_scopes[i]))
			put_option(&out, words, text_scopes[i].option, value_of(options, &text_scopes[i]));
	if (options->benchmark)
		put_option(&out, words, "--benchmark", NULL);
	if (options->physical)
		put_option(&out, words, "--physical", NULL);
	if (clock_range_is_given(&options->clock))
		put_option(&out, words, "--time", clock_span_text(scan->scope->clock_span).text);
	else if (options->from_ns || options->to_ns)
		put_option(&out, words, "--time", time_range_text(scan->trace, options->from_ns, options->to_ns).text);
	return buffer_string(&out);
}

static void describe_files(const struct trace_contents *contents, const struct trace_scope *scope,
			   struct result_value *record, struct result_value *parts)
{
	struct result_value files = *result_put(record, "files", VALUE_COUNT(contents->file_count));
	struct result_value *hosts = result_put(record, "hosts", VALUE_LIST);
	for (size_t i = 0; i < contents->host_count; i++)
		result_put(hosts, NULL, VALUE_TEXT(contents->hosts[i]->name));
	result_put(record, "recordedMs", VALUE_TIME(trace_scope_recorded_ns(scope)));
	result_put(parts, NULL,
		   SENTENCE("{} file{s} of {}", files,
			    hosts->item_count == 1 ? *hosts->items[0]
						   : SENTENCE("{} hosts", VALUE_COUNT(hosts->item_count))));
}

static void describe_clock(const struct trace_contents *contents, const struct trace_scope *scope, uint64_t end_ns,
			   struct result_value *record, struct result_value *parts)
{
	const struct clock_range *clock = &scope->options.clock;
	uint64_t start_ns = contents->start_unix_ns;
	result_put(record, "startTime", VALUE_TEXT(clock_text_iso(start_ns).text));
	result_put(record, "fromTime", VALUE_TEXT(clock_text_iso(start_ns + scope->from_ns).text));
	result_put(record, "toTime", VALUE_TEXT(clock_text_iso(start_ns + end_ns).text));
	struct clock_text from = clock_text_plain(start_ns + scope->from_ns, clock),
			  to = clock_text_plain(start_ns + end_ns, clock), start = clock_text_plain(start_ns, clock);
	bool is_assumed = clock_range_is_given(clock) && !clock_range_has_zone(clock);
	if (is_assumed)
		result_put(record, "assumedZone", VALUE_TEXT(strrchr(from.text, ' ') + 1));
	result_put(parts, NULL,
		   SENTENCE("from {} to {}{}", VALUE_TEXT(from.text), VALUE_TEXT(clock_text_after(&from, &to)),
			    VALUE_TEXT(is_assumed ? " (the local zone is assumed)" : "")));
	if (scope->from_ns)
		result_put(parts, NULL,
			   SENTENCE("with times counted from {}", VALUE_TEXT(clock_text_after(&from, &start))));
}

const struct result_value *scope_describe(const struct trace *trace, const struct trace_scope *scope,
					  struct result_value *record)
{
	const struct scope_options *options = &scope->options;
	struct result_value *parts = result_put_text_only(record, "words", VALUE_LIST);
	for (size_t i = 0; i < ARRAY_SIZE(text_scopes); i++) {
		const char *value = value_of(options, &text_scopes[i]);
		if (!value)
			continue;
		result_put(record, text_scopes[i].key, VALUE_TEXT(value));
		result_put(parts, NULL, SENTENCE("{} {}", VALUE_TEXT(text_scopes[i].words), VALUE_TEXT(value)));
	}
	if (options->benchmark) {
		result_put(record, "benchmark", VALUE_TRUTH(true));
		result_put(record, "operations",
			   scope->stretch_count ? VALUE_REAL_NUMBER(scope->operations) : VALUE_NULL);
		result_put(parts, NULL,
			   scope->stretch_count ? SENTENCE("{} measured operations of a benchmark",
							   VALUE_COUNT(MIN(scope->operations, 0x1p62)))
						: VALUE_TEXT("a benchmark's workload"));
	}
	uint64_t end_ns = scope->from_ns + trace_scope_duration_ns(scope, trace);
	struct result_value *from = result_put(record, "fromMs", VALUE_TIME(scope->from_ns));
	struct result_value *to = result_put(record, "toMs", VALUE_TIME(end_ns));
	const struct trace_contents *contents = trace_contents(trace);
	if (contents->is_set)
		describe_files(contents, scope, record, parts);
	if (contents->start_unix_ns && (contents->is_set || clock_range_is_given(&options->clock)))
		describe_clock(contents, scope, end_ns, record, parts);
	else if (options->from_ns || options->to_ns)
		result_put(parts, NULL,
			   SENTENCE("from {} to {}", scope->from_ns ? *from : VALUE_TEXT("the start"), *to));
	if (!parts->item_count)
		result_put(parts, NULL, VALUE_TEXT("the whole trace"));
	scope_put_pods(trace, scope, record, parts);
	if (options->physical) {
		result_put(record, "physical", VALUE_TRUTH(true));
		result_put(parts, NULL, VALUE_TEXT("with physical stacks"));
	}
	return parts;
}
