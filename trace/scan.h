// One pass over a trace's events under a scope, in order of time, shared by any number of listeners.
//
// rec-trace writes its events in that order, but for those that reached it late. The runtime writes each thread's
// events in batches, and flags the events before which nothing older follows. While an older event can still follow, a
// scan holds copies of those that its listeners want. If the copies exceed 64 MB, the oldest are given out without
// waiting. The files of several hosts are merged in the same way, unless all listeners take the files' order.
#pragma once
#include "trace/scope.h"

// Returns 0 to go on. Anything else ends the scan, which returns it; a failure is the visitor's to word.
typedef int trace_event_visitor(void *context, const struct trace_event *event);

struct trace_listener {
	trace_event_visitor *visit;
	void *context;
	uint64_t roles;	   // Only events of these roles; 0 for all.
	const bool *types; // Only the types that are true here, by index; NULL for all.
	// Also events outside the scope's times: an interval can cross them although both of its ends lie outside.
	bool takes_all_times;
	// Also the events of threads, requests and activities outside the scope: what one thread begins, another can
	// end.
	bool takes_all_threads;
	bool follows_root; // Only the events whose stacks the scope selects.
	// The file's order is enough, which is time's for the events of one thread and one source. No event is then
	// copied for this listener.
	bool takes_file_order;
	// May be NULL. The host's files have a hole from that time on, or end before those of another host do. Whatever
	// is open there has no known end.
	void (*cut)(void *context, const struct trace_host *host, uint64_t time_ns);
	void (*end)(void *context);	// Called after the last event of a scan that did not fail; may be NULL.
	void (*release)(void *context); // Called by trace_scan_free; may be NULL.
};

// Start with { .trace = ..., .scope = ... }, which are borrowed.
struct trace_scan {
	struct trace *trace;
	const struct trace_scope *scope;
	struct trace_listener *listeners;
	size_t listener_count, listener_capacity;
};

void trace_scan_add(struct trace_scan *scan, struct trace_listener listener);
// Reads the trace once. ERROR_INPUT if its only file has been replaced since it was opened.
MUST_CHECK int trace_scan_run(const struct trace_scan *scan, struct error *err);
// Also serves as a CLEANUP guard.
void trace_scan_free(struct trace_scan *scan);
