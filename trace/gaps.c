#include "trace/gaps.h"

#include "trace/model.h"

#define MAX_GAPS 2048
#define OWN_RECORDER "rec-trace "

static const char *text_or_null(struct trace *trace, const struct trace_event *event, const char *field)
{
	const char *text = trace_event_text(trace, event, field);
	return *text ? text : NULL;
}

void trace_gaps_learn(struct trace_gaps *gaps, struct trace *trace, const struct trace_event *event)
{
	uint32_t number = trace_event_number(event, "Number");
	bool is_uncounted = trace_event_number(event, "Uncounted");
	gaps->has_uncounted |= is_uncounted;
	size_t index = 0;
	while (index < gaps->count && gaps->items[index].number != number)
		index++;
	if (index == MAX_GAPS)
		return;
	struct trace_gap *gap =
		index < gaps->count ? &gaps->items[index] : ARRAY_PUSH(gaps->items, gaps->count, gaps->capacity);
	*gap = (struct trace_gap){ .number = number,
				   .kind = trace_event_text(trace, event, "Kind"),
				   .source = trace_event_text(trace, event, "Source"),
				   .pid = trace_event_number(event, "Pid"),
				   .process_name = text_or_null(trace, event, "Process"),
				   .from_ns = MIN(trace_event_number(event, "FromNs"), INT64_MAX),
				   .until_ns = MIN(trace_event_number(event, "UntilNs"), INT64_MAX),
				   .count = trace_event_number(event, "Count"),
				   .subject = text_or_null(trace, event, "Subject"),
				   .is_uncounted = is_uncounted,
				   .text = trace_event_text(trace, event, "Text") };
}

void trace_gaps_complete(const struct trace_gaps *gaps, struct trace *trace, const char *name)
{
	struct trace_contents *contents = &trace->contents;
	const char *recorder = trace_header_value(trace, "Recorder") ?: "";
	bool lacks_end = strncmp(recorder, OWN_RECORDER, strlen(OWN_RECORDER)) == 0 &&
			 !trace_has_role(trace, ROLE_RECORDING_ENDED);
	contents->is_damaged = contents->warning;
	if (lacks_end && !contents->is_damaged) {
		CLEANUP(freep)
		char *text = xasprintf("%s: the recording ended early, or is still running, so the trace is "
				       "incomplete: it lacks its last second or more",
				       name);
		contents->warning = trace_keep_text(trace, text);
	}
	contents->gaps = gaps->items;
	contents->gap_count = gaps->count;
	contents->has_uncounted_gap = gaps->has_uncounted;
	contents->lost_is_lower_bound = gaps->has_uncounted || contents->warning;
}

void trace_gaps_free(struct trace_gaps *gaps)
{
	free(gaps->items);
}
