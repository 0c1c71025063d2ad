// Internal to scopes: which events were a route's while triage had paused the requests.
//
// CPU samples, waits and the rest go on in a pause, but their request is unknown. The windows show which share of the
// events in each piece of code is the route's, and that share of them is picked in the pauses. So the events are real,
// with their own times and stacks and without the cost of tracing requests.
#pragma once
#include "trace/scope.h"

// Takes a scope that has its requests, and reads the trace once. Gives NULL if none of its processes had a pause.
MUST_CHECK int route_estimate_create(const struct trace_scope *scope, struct trace *trace, struct route_estimate **ret,
				     struct error *err);
void route_estimate_destroy(struct route_estimate *estimate);

// For an event that has no known request. The answer is the same in each scan.
bool route_estimate_picks(const struct route_estimate *estimate, const struct trace_event *event);
