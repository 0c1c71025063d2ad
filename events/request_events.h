// The events that tell of ASP.NET Core's requests: three of DiagnosticSource's for each, as `--profile requests` asks
// for them, or those of Microsoft.AspNetCore.Hosting.
#pragma once
#include "base/buffer.h"
#include "events/event_description.h"

#define PROVIDER_HOSTING "Microsoft.AspNetCore.Hosting"
#define DIAGNOSTICS_OF_ASP_NET "Microsoft.AspNetCore"

// Lines for DiagnosticSource's filter. Unlike HttpRequestIn.Start and .Stop, these events come whether or not the app
// makes an Activity for a request, and make none. No property leads to the endpoint, so the route's values stand in for
// its template. The kind of activity is one that no other line uses, since a start ends an open one of its kind.
// clang-format off
#define ASP_NET_LINE(event) DIAGNOSTICS_OF_ASP_NET "/" DIAGNOSTICS_OF_ASP_NET "." event
#define ASP_NET_END "@RecursiveActivity1Stop:-Id=httpContext.TraceIdentifier;Status=httpContext.Response.StatusCode"
#define REQUEST_FILTER \
	ASP_NET_LINE("Hosting.BeginRequest") "@RecursiveActivity1Start:-Id=httpContext.TraceIdentifier;" \
		"Method=httpContext.Request.Method;Path=httpContext.Request.Path.Value;TraceId=*Activity.TraceId\r\n" \
	ASP_NET_LINE("Routing.EndpointMatched") ":-Id=TraceIdentifier;RouteValues=Request.RouteValues.*Enumerate\r\n" \
	ASP_NET_LINE("Hosting.EndRequest") ASP_NET_END "\r\n" \
	ASP_NET_LINE("Hosting.UnhandledException") ASP_NET_END ";ExceptionMessage=exception.Message"
// clang-format on

enum request_step {
	REQUEST_STEP_NONE,
	REQUEST_STEP_START,
	REQUEST_STEP_ROUTED,
	REQUEST_STEP_FAILED, // Of Hosting's events only, before the end.
	REQUEST_STEP_END,
};

// Its texts are UTF-16, point into the payload, and are empty where the event has none.
struct request_event {
	enum request_step step;
	bool is_of_hosting;
	bool has_exception;
	uint64_t key; // Equal for the events of one request, unless the app changes its TraceIdentifier. 0 for Hosting.
	uint64_t earlier_ns; // Of a restated start: how long before the event the request began.
	uint16_t status;
	struct cursor method, path, trace_id, route_values, exception_message;
};

// Whether events of this kind can be of requests. It compares texts, so keep the answer.
bool request_events_include(const struct event_description *description);
// For such an event.
struct request_event request_event_read(const struct event_description *description, struct cursor payload);

// Appends the template that the path matched, which is the path with each value's name in its place: "/orders/{id}" for
// "/orders/42" and "[id, 42]". The names of controllers, actions, areas and pages stay.
void route_template_put(struct buffer *out, const char *path, const char *route_values);
