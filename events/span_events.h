// The events that tell of an ActivitySource's spans: DiagnosticSource's Activity/Start and Activity/Stop, with the
// values that `--spans` asks for.
#pragma once
#include "events/diagnostic_source.h"
#include "events/event_description.h"

#define SPAN_TAGS "Tags"
// For a line of DiagnosticSource's filter. It leaves out the span's Id, which would fix the flags that it has at its
// start.
#define SPAN_VALUES                                                                              \
	"SpanId;ParentSpanId;TraceId;DisplayName;Status;StatusDescription;Ticks=Duration.Ticks;" \
	"Taken=IsAllDataRequested;" SPAN_TAGS "=TagObjects.*Enumerate"

// Its texts are UTF-16, point into the payload, and are empty where the event has none.
struct span_event {
	struct cursor source;
	struct cursor operation; // The name that it was started with.
	struct cursor name;	 // The one that tracing shows, which the app can change until the span stops.
	struct cursor trace_id, tags, status_description;
	uint64_t id, parent_id; // 0 for none.
	uint64_t duration_ns;	// Of a stop: what the app's tracing has; or 0.
	uint64_t earlier_ns;	// Of a restated start: how long before the event the span began.
	bool has_status, is_error;
	bool is_taken; // The app's own tracing listens to it, and has sampled it.
	bool is_whole; // It has more than the id and the status, which is all that `--profile database` asks for.
};

// Whether events of this kind are those of spans. It compares texts, so keep the answer.
bool span_events_include(const struct event_description *description);
struct span_event span_event_read(struct cursor payload);

// Whether a source has that name, in any case. A trailing "*" in the pattern matches any rest.
bool span_source_matches(const char *source, const char *pattern);

struct span_tag {
	const char *name, *value;
	size_t name_length, value_length;
};

// Takes the next tag off a text such as "[size, large],[retries, 2]". False at its end, or if it has another form.
bool span_tags_next(const char **text, struct span_tag *ret);
