// The index of a trace's ASP.NET Core requests, which the pass that opens the trace usually builds, and the request
// that any event belongs to.
//
// The events of `--profile requests` give all of it. Microsoft.AspNetCore.Hosting's own events, as `--profile network`
// and other recorders have them, give only the method, the path, the times and whether it failed.
#pragma once
#include "trace/trace.h"

#define TRACE_ID_SIZE 16
#define REQUESTS_MAX 2000000 // Later ones are only counted.

enum route_kind {
	ROUTE_TEMPLATE, // "/orders/{id}", without constraints.
	ROUTE_PATH,	// The trace does not say which route matched, so "{id}" stands for what looks like an id.
	ROUTE_NONE,	// "(no route)" if it matched no endpoint and got 404; "(unknown)" if only its end is known.
};

// The requests of one process with one method and route.
struct trace_route {
	uint32_t index;
	enum route_kind kind;
	const struct trace_process *process;
	const char *method;  // "GET"
	const char *pattern; // "/orders/{id}"
	const char *title;   // "GET /orders/{id}"
	uint64_t request_count;
};

enum request_ending {
	REQUEST_ENDED,
	REQUEST_OPEN,	     // It was still running when the trace or its process ended, which is its end_ns.
	REQUEST_END_UNKNOWN, // Its end was lost, or cannot be told from another's. Its end_ns is its start_ns.
};

struct trace_request {
	uint32_t index; // In order of start_ns, but those of which only the end is known come first.
	enum request_ending ending;
	const struct trace_route *route;
	const char *path; // Without the query.
	// The type and the message of the exception that left the application: "" if unknown, NULL if none did.
	const char *exception, *exception_message;
	uint64_t start_ns, end_ns;
	uint64_t earlier_ns; // How long before start_ns it began, if a dump or a rotated file restates it.
	uint16_t status;     // 0 if unknown.
	// Its start is not in the trace. Unless it is restated, its start_ns is where its files begin, and only its end
	// is known.
	bool began_before;
	// It was still running when triage paused its sampling of requests. Its end is unknown, and its end_ns is then.
	bool is_cut;
	double weight; // How many requests it stands for: 1 unless they were sampled.
	bool has_trace_id;
	uint8_t trace_id[TRACE_ID_SIZE];
};

static inline bool trace_request_is_whole(const struct trace_request *request)
{
	return request->ending == REQUEST_ENDED && !request->began_before;
}

static inline bool trace_request_has_failed(const struct trace_request *request)
{
	return request->exception || request->status >= 500;
}

struct trace_requests {
	const struct trace_request *items;
	size_t count;
	const struct trace_route *const *routes;
	size_t route_count;
	uint64_t left_out_count; // Beyond REQUESTS_MAX.
	// Whether the trace says which request a thread worked for at its CPU samples and waits. If not, they belong to
	// none, and a request's CPU time is unknown rather than 0.
	bool has_samples;
	bool has_shared_ids; // Some had one activity id at once, and so lack their events.
};

#define SHARED_IDS_WARNING                                                                                             \
	"Some requests overlapped with one activity id, as on .NET 10 with Kestrel's events on, so their samples and " \
	"calls "                                                                                                       \
	"are left out. Record with --profile requests or triage, and without network."

const struct trace_requests *trace_requests(const struct trace *trace);
// It needs no index.
bool trace_has_requests(const struct trace *trace);

// The request that the thread of an event was working for: a CPU sample, a wait, an allocation, an exception, the start
// of an outgoing call. NULL if it worked for none, or if that is not certain. It takes the events of a scan, in any
// order, and costs a few look-ups.
const struct trace_request *trace_request_of(struct trace *trace, const struct trace_event *event);

// 32 hexadecimal digits; "" if it has none.
struct trace_id_text {
	char text[2 * TRACE_ID_SIZE + 1];
};

struct trace_id_text trace_request_id_text(const struct trace_request *request);
