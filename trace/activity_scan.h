// A trace's start/stop activities, paired as events/activities.h describes.
#pragma once
#include "events/activities.h"
#include "trace/scan.h"

// It gets the activities that the scope's threads start, at all times.
struct activity_visitor {
	void *context;
	// Returns the caller's own record of it, which `end` gets back once.
	void *(*start)(void *context, const struct trace_event *event);
	// end_ns is the time of the stop, or for an unfinished activity the end of its process or of the trace.
	void (*end)(void *context, void *record, enum activity_outcome outcome, uint64_t end_ns);
	// Returns as a trace_event_visitor does. It is called for every stop of the scope's threads.
	int (*stop)(void *context, const struct trace_event *event, bool is_paired);
};

struct activity_scan;

// Adds a listener to the scan. If the trace has activities, it first reads the trace once to learn how they pair.
MUST_CHECK int activity_scan_create(struct trace_scan *scan, const struct activity_visitor *visitor,
				    struct activity_scan **ret, struct error *err);
// After the scan: ends the activities that are still open. NULL is allowed.
void activity_scan_destroy(struct activity_scan *activities);
DEFINE_CLEANUP(struct activity_scan, activity_scan_destroy)

// Whether an event of ROLE_LOST counts events that could have been starts or stops.
bool trace_event_tells_of_lost_dotnet_events(struct trace *trace, const struct trace_event *event);
// For a listener's `cut`: ends the activities of the host's processes.
void activities_forget_host(struct activities *activities, const struct trace *trace, const struct trace_host *host,
			    uint64_t time_ns);
