#include "events/request_events.h"

#include <ctype.h>
#include <xxhash.h>

#include "base/text.h"
#include "events/diagnostic_source.h"

#define MAX_ROUTE_VALUES 32

static enum request_step hosting_step(const char *name)
{
	if (strcmp(name, "Request/Start") == 0)
		return REQUEST_STEP_START;
	if (strcmp(name, "Request/Stop") == 0)
		return REQUEST_STEP_END;
	return strcmp(name, "UnhandledException") == 0 ? REQUEST_STEP_FAILED : REQUEST_STEP_NONE;
}

bool request_events_include(const struct event_description *description)
{
	if (strcmp(description->schema.provider, PROVIDER_HOSTING) == 0)
		return hosting_step(description->name) != REQUEST_STEP_NONE;
	return strcmp(description->schema.provider, PROVIDER_DIAGNOSTIC_SOURCE) == 0 &&
	       (text_starts_with(description->name, "RecursiveActivity1") || strcmp(description->name, "Event") == 0);
}

static struct request_event read_diagnostic_event(enum event_role role, struct cursor payload)
{
	struct diagnostic_event event = diagnostic_event_read(payload);
	struct request_event request = { 0 };
	if (!utf16_is(event.source, DIAGNOSTICS_OF_ASP_NET))
		return request;
	struct cursor id = { 0 };
	for (size_t count = cursor_u16(&event.values); count && !event.values.overrun; count--) {
		struct cursor name = cursor_utf16z(&event.values), value = cursor_utf16z(&event.values);
		if (utf16_is(name, "Id"))
			id = value;
		else if (utf16_is(name, "Status"))
			request.status = MIN(utf16_number(value), UINT16_MAX);
		else if (utf16_is(name, "Method"))
			request.method = value;
		else if (utf16_is(name, "Path"))
			request.path = value;
		else if (utf16_is(name, "TraceId"))
			request.trace_id = value;
		else if (utf16_is(name, "RouteValues"))
			request.route_values = value;
		else if (utf16_is(name, "ExceptionMessage"))
			request.exception_message = value;
		else if (utf16_is(name, DIAGNOSTIC_EARLIER_NS))
			request.earlier_ns = utf16_number(value);
	}
	// Another filter's events have other values.
	if (event.values.overrun || !id.pos)
		return (struct request_event){ 0 };
	request.key = XXH3_64bits(id.pos, id.left) ?: 1;
	request.has_exception = utf16_is(event.name, DIAGNOSTICS_OF_ASP_NET ".Hosting.UnhandledException");
	if (role == ROLE_ACTIVITY_START)
		request.step = REQUEST_STEP_START;
	else if (role == ROLE_ACTIVITY_STOP)
		request.step = REQUEST_STEP_END;
	else if (utf16_is(event.name, DIAGNOSTICS_OF_ASP_NET ".Routing.EndpointMatched"))
		request.step = REQUEST_STEP_ROUTED;
	return request;
}

struct request_event request_event_read(const struct event_description *description, struct cursor payload)
{
	if (strcmp(description->schema.provider, PROVIDER_HOSTING) != 0)
		return read_diagnostic_event(description->role, payload);
	struct request_event request = { hosting_step(description->name), .is_of_hosting = true };
	request.has_exception = request.step == REQUEST_STEP_FAILED;
	if (request.step == REQUEST_STEP_START) {
		request.method = cursor_utf16z(&payload);
		request.path = cursor_utf16z(&payload);
	}
	return request;
}

struct route_value {
	const char *name, *text;
	size_t name_length, length;
	const char *place; // In the path; NULL if it is not there, as a default is not.
};

static bool stays_in_template(const struct route_value *value)
{
	static const char *const names[] = { "controller", "action", "area", "page", "handler" };
	// Only MVC's name for a page is a path; elsewhere "page" is a number.
	bool is_number = strspn(value->text, "0123456789") >= value->length;
	for (size_t i = 0; i < ARRAY_SIZE(names) && !is_number; i++)
		if (value->name_length == strlen(names[i]) &&
		    strncasecmp(value->name, names[i], value->name_length) == 0)
			return true;
	return false;
}

// The text is as "[id, 42],[name, x]", and may have been cut.
static size_t parse_route_values(const char *text, struct route_value values[MAX_ROUTE_VALUES])
{
	size_t count = 0;
	for (const char *comma; *text == '[' && count < MAX_ROUTE_VALUES && (comma = strstr(text, ", "));) {
		const char *start = comma + 2, *next = strstr(start, "],["), *end = next ?: start + strlen(start);
		end -= !next && end > start && end[-1] == ']';
		values[count] = (struct route_value){ text + 1, start, comma - text - 1, end - start, NULL };
		count += end > start && !stays_in_template(&values[count]);
		text = next ? next + 2 : "";
	}
	return count;
}

static bool is_boundary(char c, bool of_segment)
{
	return !c || c == '/' || (!of_segment && !isalnum((unsigned char)c));
}

// The last place of values[index] that no later value has taken, since templates begin with their literal parts.
static const char *find_place(const char *path, const struct route_value *values, size_t index, size_t count,
			      bool as_segment)
{
	const struct route_value *value = &values[index];
	size_t length = strlen(path);
	for (size_t at = length - MIN(length, value->length); at > 0; at--) {
		const char *start = path + at, *end = start + value->length;
		if (!is_boundary(start[-1], as_segment) || !is_boundary(*end, as_segment) ||
		    memcmp(start, value->text, value->length) != 0)
			continue;
		bool is_taken = false;
		for (size_t i = 0; i < count; i++)
			is_taken |=
				values[i].place && values[i].place < end && start < values[i].place + values[i].length;
		if (!is_taken)
			return start;
	}
	return NULL;
}

void route_template_put(struct buffer *out, const char *path, const char *route_values)
{
	struct route_value values[MAX_ROUTE_VALUES];
	size_t count = parse_route_values(route_values, values), first = out->size;
	for (size_t i = count; i-- > 0;)
		values[i].place = find_place(path, values, i, count, true);
	for (size_t i = count; i-- > 0;)
		values[i].place = values[i].place ?: find_place(path, values, i, count, false);
	while (*path) {
		const struct route_value *next = NULL;
		for (size_t i = 0; i < count; i++)
			if (values[i].place && values[i].place >= path && (!next || values[i].place < next->place))
				next = &values[i];
		size_t literal_length = next ? (size_t)(next->place - path) : strlen(path);
		buffer_put(out, path, literal_length);
		path += literal_length + (next ? next->length : 0);
		if (next) {
			buffer_u8(out, '{');
			buffer_put(out, next->name, next->name_length);
			buffer_u8(out, '}');
		}
	}
	out->size -= out->size > first + 1 && out->data[out->size - 1] == '/';
	if (out->size == first)
		buffer_u8(out, '/');
}
