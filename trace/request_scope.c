#include "trace/request_scope.h"

#include <ctype.h>

#include "base/text.h"
#include "trace/needs.h"
#include "trace/requests.h"
#include "trace/route_estimate.h"
#include "trace/sampling.h"

#define MAX_SUGGESTIONS 5
#define HEX_DIGITS "0123456789abcdefABCDEF"

// A route as people paste it: "GET /orders/{id:int}", "orders/{id}", "HTTP: GET /orders/{id} => Get", or a URL.
struct typed_route {
	char *method; // "" for any.
	char *path;   // Without a slash at either end.
};

static void typed_route_free(struct typed_route *route)
{
	free(route->method);
	free(route->path);
}

static struct typed_route parse_route(const char *text)
{
	text += strspn(text, " ");
	text += text_starts_with(text, "HTTP: ") ? strlen("HTTP: ") : 0;
	size_t letters = 0;
	while (isalpha((unsigned char)text[letters]))
		letters++;
	struct typed_route route = { xstrndup(text, text[letters] == ' ' ? letters : 0), NULL };
	text += strlen(route.method);
	text += strspn(text, " ");
	if (strncasecmp(text, "http://", strlen("http://")) == 0 ||
	    strncasecmp(text, "https://", strlen("https://")) == 0)
		text = strchrnul(strstr(text, "//") + 2, '/');
	text += *text == '/';
	size_t length = 0;
	for (int depth = 0;
	     text[length] && (depth > 0 || text[length] != '?') && !text_starts_with(text + length, " => "); length++)
		depth += (text[length] == '{') - (text[length] == '}');
	while (length && strchr("/ ", text[length - 1]))
		length--;
	route.path = xstrndup(text, length);
	return route;
}

// What follows the parameter that begins here, whose constraint may hold braces.
static const char *skip_parameter(const char *at)
{
	int depth = 0;
	do
		depth += (*at == '{') - (*at == '}');
	while (*++at && depth > 0);
	return at;
}

// A typed parameter stands for any parameter of a template, and for any value in a path.
static bool path_matches(const char *typed, const char *known, bool is_template)
{
	known += *known == '/';
	while (*typed) {
		if (typed[0] == '/' && typed[1] == '{' && !*known) { // It may be optional.
			typed = skip_parameter(typed + 1);
			if (typed[-2] != '?')
				return false;
		} else if (*typed == '{' && is_template) {
			if (*known != '{')
				return false;
			typed = skip_parameter(typed);
			known = skip_parameter(known);
		} else if (*typed == '{') {
			bool takes_all = typed[1] == '*';
			typed = skip_parameter(typed);
			size_t length = takes_all ? strlen(known) : strcspn(known, (char[]){ '/', *typed, 0 });
			if (!length)
				return false;
			known += length;
		} else if (tolower((unsigned char)*typed++) != tolower((unsigned char)*known++)) {
			return false;
		}
	}
	return !known[*known == '/'];
}

static bool method_matches(const struct typed_route *typed, const struct trace_route *route)
{
	return !*typed->method || strcasecmp(typed->method, route->method) == 0;
}

// Failing a route, it takes the routes of the requests that have that path.
static bool find_routes(const struct trace_requests *requests, const struct typed_route *typed, const bool *has_process,
			bool *has_route)
{
	bool is_found = false;
	for (size_t i = 0; i < requests->route_count; i++) {
		const struct trace_route *route = requests->routes[i];
		has_route[i] = has_process[route->process->index] && method_matches(typed, route) &&
			       path_matches(typed->path, route->pattern, route->kind != ROUTE_PATH);
		is_found |= has_route[i];
	}
	bool tries_paths = !is_found;
	for (const struct trace_request *request = requests->items;
	     tries_paths && request < requests->items + requests->count; request++)
		if (request->route->kind != ROUTE_NONE && has_process[request->route->process->index] &&
		    method_matches(typed, request->route) && path_matches(typed->path, request->path, false))
			is_found = has_route[request->route->index] = true;
	return is_found;
}

static int compare_by_count(const void *left, const void *right)
{
	const struct trace_route *a = *(const struct trace_route *const *)left,
				 *b = *(const struct trace_route *const *)right;
	return a->request_count != b->request_count ? (a->request_count < b->request_count ? 1 : -1)
						    : strcmp(a->title, b->title);
}

static int fail_to_find_route(const struct trace_requests *requests, const struct typed_route *typed, const char *text,
			      struct error *err)
{
	const size_t item_size = sizeof(const struct trace_route *);
	CLEANUP(freep) const struct trace_route **routes = xmemdup(requests->routes, requests->route_count * item_size);
	qsort(routes, requests->route_count, item_size, compare_by_count);
	CLEANUP(freep) char *path = xasprintf("/%s", typed->path);
	CLEANUP(freep) char *first = xstrndup(typed->path, strcspn(typed->path, "/{"));
	struct nearest_name nearest = { .typed = path };
	for (size_t i = 0; i < requests->route_count; i++)
		nearest_name_offer(&nearest, routes[i]->pattern);
	CLEANUP(buffer_free) struct buffer near = { 0 }, busiest = { 0 };
	for (size_t i = 0, near_count = 0; i < requests->route_count; i++) {
		if (i < MAX_SUGGESTIONS)
			buffer_printf(&busiest, "%s'%.80s'", i ? ", " : "", routes[i]->title);
		if (near_count < MAX_SUGGESTIONS &&
		    (routes[i]->pattern == nearest.best || (*first && strcasestr(routes[i]->pattern, first))))
			buffer_printf(&near, "%s'%.80s'", near_count++ ? " or " : "", routes[i]->title);
	}
	error_say(err, ERROR_INPUT, -ESRCH, "the trace has no request for the route '%s'", text);
	if (near.size)
		error_advise(err, "Did you mean %s?", buffer_string(&near));
	else
		error_advise(err, "The busiest are %s. rec-trace requests lists them all.", buffer_string(&busiest));
	return -ESRCH;
}

// Finds the digits in a trace id, a traceparent with or without its header's name, or a GUID.
static int parse_trace_id(const char *text, struct trace_id_text *ret, struct error *err)
{
	const size_t length = sizeof(ret->text) - 1;
	CLEANUP(buffer_free) struct buffer digits = { 0 };
	for (const char *at = text; *at; at++)
		if (*at != '-')
			buffer_u8(&digits, *at);
	const char *id = strlen(buffer_string(&digits)) == length ? buffer_string(&digits) : text;
	while (*id && strspn(id, HEX_DIGITS) != length)
		id += strspn(id, HEX_DIGITS) ?: 1;
	if (!*id) {
		error_say(err, ERROR_INPUT, -EINVAL, "--trace-id takes 32 hexadecimal digits, but got '%s'", text);
		error_advise(err, "Give the whole id, or a traceparent such as 00-ID-SPAN-01.");
		return -EINVAL;
	}
	*ret = (struct trace_id_text){ "" };
	for (size_t i = 0; i < length; i++)
		ret->text[i] = tolower((unsigned char)id[i]);
	return 0;
}

static int fail_to_find_trace_id(const struct trace_requests *requests, const struct trace_id_text *id, bool has_route,
				 struct error *err)
{
	const size_t length = sizeof(id->text) - 1;
	struct trace_id_text near = { "" };
	bool has_any = false;
	for (size_t i = 0; i < requests->count; i++) {
		struct trace_id_text known = trace_request_id_text(&requests->items[i]);
		has_any |= *known.text;
		if (*known.text && (memcmp(known.text, id->text, length / 2) == 0 ||
				    memcmp(known.text + length / 2, id->text + length / 2, length / 2) == 0))
			near = known;
	}
	error_say(err, ERROR_INPUT, -ESRCH, "the trace has no request%s with the trace id %s",
		  has_route ? " for that route" : "", id->text);
	if (!has_any)
		error_advise(err,
			     "No request has one. That takes --profile requests or triage, and an app with tracing or "
			     "logging, for which ASP.NET Core makes an Activity.");
	else if (*near.text && strcmp(near.text, id->text) != 0)
		error_advise(err, "Did you mean %s?", near.text);
	else
		error_advise(err, "It may have begun before the recording, or in another process. rec-trace requests "
				  "shows the ids of the slowest.");
	return -ESRCH;
}

int scope_select_requests(struct trace_scope *scope, struct trace *trace, struct error *err)
{
	const struct trace_contents *contents = trace_contents(trace);
	const struct trace_requests *requests = trace_requests(trace);
	const struct scope_options *options = &scope->options;
	struct trace_id_text id = { "" };
	int rc = options->trace_id ? parse_trace_id(options->trace_id, &id, err) : 0;
	for (size_t i = 0; *id.text && i < TRACE_ID_SIZE; i++)
		scope->trace_id[i] = strtoul((char[]){ id.text[2 * i], id.text[2 * i + 1], 0 }, NULL, 16);
	if (rc == 0 && !requests->count)
		rc = trace_require(trace, NEED_REQUESTS, err)
			     ?: error_say(err, ERROR_INPUT, -ESRCH, "no request came during the recording");
	if (rc < 0)
		return rc;

	CLEANUP(freep) bool *has_process = trace_scope_processes(scope, trace);
	CLEANUP(freep) bool *has_route = xcalloc(requests->route_count, sizeof(bool));
	CLEANUP(typed_route_free) struct typed_route typed = parse_route(options->route ?: "");
	if (options->route && !find_routes(requests, &typed, has_process, has_route))
		return fail_to_find_route(requests, &typed, options->route, err);

	CLEANUP(freep) bool *serves = xcalloc(contents->process_count, sizeof(bool));
	scope->has_request = xcalloc(requests->count, sizeof(bool));
	bool is_found = false;
	for (const struct trace_request *request = requests->items; request < requests->items + requests->count;
	     request++) {
		uint32_t process = request->route->process->index;
		if (has_process[process] && (!options->route || has_route[request->route->index]) &&
		    (!*id.text ||
		     (request->has_trace_id && memcmp(request->trace_id, scope->trace_id, TRACE_ID_SIZE) == 0)))
			is_found = serves[process] = scope->has_request[request->index] = true;
	}
	if (!is_found)
		return fail_to_find_trace_id(requests, &id, options->route, err);
	for (size_t i = 0; i < contents->thread_count; i++)
		scope->has_thread[i] &= serves[contents->threads[i]->process->index];
	if (!requests->has_samples && trace_has_events(trace, NEED_CPU | NEED_WAITS))
		scope->warning =
			"No CPU sample or wait is known to belong to a request, so all are left out. Telling that "
			"takes rec-trace's own --profile requests or triage, and BPF.";
	else if (requests->has_shared_ids)
		scope->warning = SHARED_IDS_WARNING;
	else if (options->lists_events && !options->trace_id && trace_sampling_note(trace, NEED_REQUESTS, scope))
		scope->warning =
			"Requests were sampled in windows, so this lists only the route's events within those.";
	return options->trace_id || options->lists_events ? 0
							  : route_estimate_create(scope, trace, &scope->estimate, err);
}
