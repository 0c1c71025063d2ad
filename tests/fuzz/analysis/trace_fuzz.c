// Opens the input as a trace, and does with it all that the analyses and `events` do.
#include <sys/mman.h>

#include "analysis/analysis.h"
#include "base/file.h"
#include "nettrace-reader/event_text.h"
#include "render/result_output.h"
#include "trace/event_filter.h"
#include "trace/pair_durations.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_printable(const struct buffer *out, bool allows_lines)
{
	for (size_t i = 0; i < out->size; i++)
		if (out->data[i] < ' ' && !(allows_lines && out->data[i] == '\n'))
			abort();
}

static int word_event(void *context, const struct trace_event *event)
{
	CLEANUP(buffer_free) struct buffer out = { 0 };
	event_text_fields(&out, &event->description->schema, event->payload);
	event_text_json(&(struct json){ .out = &out }, NULL, &event->description->schema, event->payload);
	check_printable(&out, false);
	CLEANUP(event_filter_free) struct event_filter filter = { 0 };
	struct error err;
	uint64_t duration_ns;
	if (event_filter_add(&filter, ">1", &err) < 0)
		abort();
	event_filter_passes(&filter, event);
	event_own_duration(event, &duration_ns);
	trace_detailed_stack_of(context, event, event->ordinal % STACK_DETAIL_COUNT);
	return 0;
}

// Frees the question.
static void ask(struct question question, struct trace *trace, const struct trace_scope *scope)
{
	CLEANUP(buffer_free) struct buffer out = { 0 };
	struct error err;
	int rc = question.analysis->take_baseline ? question.analysis->take_baseline(question.state, trace, scope, &err)
						  : 0;
	if (rc == 0)
		rc = questions_answer(&question, 1, trace, scope, &err);
	if (rc < 0 && rc != -ENODATA && rc != -ENOENT)
		abort();
	result_write_text(&question.result, &out);
	result_write_json(&question.result, &out);
	check_printable(&out, true);
	question_free(&question);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const metrics[] = { "cpu",	     "off-cpu",	    "wait", "alloc", "exceptions",
					       "contention", "native-live", "live", "await", "GC/Start" };
	CLEANUP(closep) int fd = memfd_create("trace", 0);
	CLEANUP(freep) char *path = xasprintf("/proc/self/fd/%d", fd);
	CLEANUP(trace_destroyp) struct trace *trace = NULL;
	struct error err;
	if (file_write_all(fd, data, size) < 0)
		abort();
	if (trace_open(path, &trace, &err) < 0)
		return 0;

	// What opens can be read again.
	CLEANUP(trace_scope_free) struct trace_scope scope = { 0 };
	CLEANUP(trace_scan_free) struct trace_scan scan = { .trace = trace, .scope = &scope };
	trace_scan_add(&scan, (struct trace_listener){ .visit = word_event, .context = trace });
	if (trace_scope_resolve(&scope, trace, &(struct scope_options){ 0 }, &err) < 0 ||
	    trace_scan_run(&scan, &err) < 0)
		abort();
	CLEANUP(pair_durations_free) struct pair_durations durations = { .max_ns = UINT64_MAX };
	if (size % 5 == 0 && pair_durations_find(&durations, trace, &scope, &err) < 0)
		abort();
	CLEANUP(trace_scope_free) struct trace_scope rooted = { 0 };
	if (size % 5 == 1 &&
	    trace_scope_resolve(&rooted, trace, &(struct scope_options){ .root = "a", .benchmark = size % 2 }, &err) ==
		    0)
		ask(question_create(analysis_find("report")), trace, &rooted);
	for (const struct analysis *const *analysis = analyses; *analysis; analysis++)
		ask(question_create(*analysis), trace, &scope);
	for (size_t i = 0; i < ARRAY_SIZE(metrics); i++) {
		struct question report = question_create(analysis_find("report"));
		*(const char **)question_parameter(&report, "metric") = metrics[i];
		*(const char **)question_parameter(&report, "callers") = size % 4 == 1 ? "!" : NULL;
		*(const char **)question_parameter(&report, "callees") = size % 4 == 2 ? "!" : NULL;
		*(bool *)question_parameter(&report, "tree") = size % 4 == 3;
		*(bool *)question_parameter(&report, "lines") = size % 3 == 0;
		ask(report, trace, &scope);
	}
	return 0;
}
