#include "trace/gaps.h"

#include "trace/model.h"

#define MAX_GAPS 2048

static const char *text_or_null(struct trace *trace, const struct trace_event *event, const char *field)
{
	const char *text = trace_event_text(trace, event, field);
	return *text ? text : NULL;
}

static uint64_t time_field(const struct trace_event *event, const char *field)
{
	return MIN(trace_event_number(event, field), INT64_MAX - event->file->start_ns);
}

void trace_gaps_learn(struct trace_gaps *gaps, struct trace *trace, const struct trace_event *event)
{
	uint32_t number = trace_event_number(event, "Number");
	bool is_uncounted = trace_event_number(event, "Uncounted");
	gaps->has_uncounted |= is_uncounted;
	size_t index = gaps->first_of_file;
	while (index < gaps->count && gaps->items[index].number != number)
		index++;
	if (index == MAX_GAPS)
		return;
	uint64_t until_ns = time_field(event, "UntilNs");
	struct trace_gap *gap =
		index < gaps->count ? &gaps->items[index] : ARRAY_PUSH(gaps->items, gaps->count, gaps->capacity);
	*gap = (struct trace_gap){ .number = number,
				   .kind = trace_event_text(trace, event, "Kind"),
				   .source = trace_event_text(trace, event, "Source"),
				   .host = event->file->host,
				   .pid = trace_event_number(event, "Pid"),
				   .process_name = text_or_null(trace, event, "Process"),
				   .from_ns = event->file->start_ns + time_field(event, "FromNs"),
				   .until_ns = until_ns ? event->file->start_ns + until_ns : 0,
				   .count = trace_event_number(event, "Count"),
				   .subject = text_or_null(trace, event, "Subject"),
				   .is_uncounted = is_uncounted,
				   .text = trace_event_text(trace, event, "Text") };
}

static bool continues(const struct trace_gap *gap, const struct trace_gap *earlier)
{
	return gap->host == earlier->host && gap->kind == earlier->kind && gap->source == earlier->source &&
	       gap->pid == earlier->pid && gap->subject == earlier->subject &&
	       (gap->from_ns <= earlier->until_ns || (gap->text == earlier->text && !gap->is_uncounted));
}

void trace_gaps_end_file(struct trace_gaps *gaps, const struct recorded_file *file)
{
	size_t count = gaps->first_of_file;
	for (size_t i = count; i < gaps->count; i++) {
		struct trace_gap gap = gaps->items[i];
		gap.is_open = !gap.until_ns;
		gap.until_ns = gap.until_ns ?: file->end_ns;
		size_t place = 0;
		while (place < gaps->first_of_file && !continues(&gap, &gaps->items[place]))
			place++;
		if (place < gaps->first_of_file) {
			gap.from_ns = MIN(gap.from_ns, gaps->items[place].from_ns);
			gap.until_ns = MAX(gap.until_ns, gaps->items[place].until_ns);
		}
		gaps->items[place < gaps->first_of_file ? place : count++] = gap;
	}
	gaps->count = gaps->first_of_file = count;
}

void trace_gaps_complete(struct trace_gaps *gaps, struct trace *trace)
{
	struct trace_contents *contents = &trace->contents;
	for (size_t i = 0; i < gaps->count; i++) {
		struct trace_gap *gap = &gaps->items[i];
		if (gap->is_open && gap->until_ns == gap->host->stretches[gap->host->stretch_count - 1].to_ns)
			gap->until_ns = 0;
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
