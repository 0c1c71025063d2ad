#include "record/restate/open_requests.h"

#include "events/activity_path.h"
#include "events/diagnostic_source.h"
#include "events/request_events.h"
#include "events/span_events.h"
#include "record/events/keyed_event.h"

#define MAX_OPEN_REQUESTS 4096 // The oldest stay, since they are the ones that hang.
#define MAX_PAYLOAD_SIZE 2048

// Copies without their stacks.
struct open_request {
	struct event *start, *routed;
};

static struct event *copy_event(const struct event *event, struct cursor payload)
{
	struct event head = *event;
	head.payload_size = payload.left;
	head.thread = thread_ref(event->thread);
	head.stack = NULL;
	head.has_related_id = false;
	struct event *copy = xcalloc(1, event_size(&head));
	*copy = head;
	memcpy(copy->data, payload.pos, payload.left);
	if (event->has_activity_id)
		memcpy(copy->data + payload.left, event_activity_id(event), GUID_SIZE);
	return copy;
}

static void destroy_copy(struct event *copy)
{
	if (copy)
		event_release(copy);
	free(copy);
}

static void open_request_destroy(struct open_request *request)
{
	if (!request)
		return;
	destroy_copy(request->start);
	destroy_copy(request->routed);
	free(request);
}

// Those of one process, or all for NULL.
static void forget(struct open_requests *open, const struct process *process)
{
	struct map kept = { 0 };
	struct open_request *request;
	MAP_FOR_EACH(request, &open->by_key) {
		if (process && request->start->thread->process != process)
			map_put(&kept, MAP_KEY(request, &open->by_key), request);
		else
			open_request_destroy(request);
	}
	map_free(&open->by_key);
	open->by_key = kept;
}

static void keep_start(struct open_requests *open, uint64_t key, const struct event *event, struct cursor payload)
{
	if (payload.left > MAX_PAYLOAD_SIZE || open->by_key.count >= MAX_OPEN_REQUESTS)
		return;
	struct open_request request = { copy_event(event, payload), NULL };
	open_request_destroy(map_put(&open->by_key, key, xmemdup(&request, sizeof(request))));
}

static void pass_span(struct open_requests *open, const struct event *event, const struct keyed_event *keyed)
{
	struct span_event span = span_event_read(keyed->payload);
	uint64_t key = hash_pair(keyed->process_key, span.id);
	if (keyed->description->role == ROLE_ACTIVITY_STOP)
		open_request_destroy(map_remove(&open->by_key, key));
	else if (span.id && span.is_whole)
		keep_start(open, key, event, keyed->payload);
}

void open_requests_pass(struct open_requests *open, const struct event *event)
{
	if (event->kind == EVENT_LOST && source_is_dotnet(((const struct loss *)event->data)->source))
		forget(open, NULL);
	else if (event->kind == EVENT_PROCESS_END && event->thread->process->runtime.is_dotnet)
		forget(open, event->thread->process);
	struct keyed_event keyed;
	if (!event_to_keyed(&open->descriptions, event, &keyed))
		return;
	// Requests end unseen while their session pauses.
	struct cursor paused_profile = keyed.payload;
	if (keyed.description->role == ROLE_SAMPLING && utf16_is(cursor_utf16z(&paused_profile), "requests"))
		forget(open, event->thread->process);
	if (source_is_dotnet(event->source) && span_events_include(keyed.description))
		pass_span(open, event, &keyed);
	if (!source_is_dotnet(event->source) || !request_events_include(keyed.description))
		return;
	struct request_event read = request_event_read(keyed.description, keyed.payload);
	struct activity_path path = activity_path_of(keyed.activity_id);
	if (read.is_of_hosting || activity_path_is_empty(&path))
		return;
	// Unlike the request's own key, an app cannot change this one.
	uint64_t key = activity_path_key(&path, keyed.process_key);
	struct open_request *request = map_get(&open->by_key, key);
	bool fits = event->payload_size <= MAX_PAYLOAD_SIZE;
	if (read.step == REQUEST_STEP_START) {
		keep_start(open, key, event, keyed.payload);
	} else if (read.step == REQUEST_STEP_ROUTED && fits && request && !request->routed) {
		request->routed = copy_event(event, keyed.payload);
	} else if (read.step == REQUEST_STEP_END) {
		open_request_destroy(map_remove(&open->by_key, key));
	}
}

static void put_at(struct trace_writer *writer, const struct event *event, struct cursor payload, uint64_t time_ns)
{
	struct event *copy = copy_event(event, payload);
	copy->time_ns = time_ns;
	trace_writer_put(writer, copy);
	destroy_copy(copy);
}

void open_requests_restate(struct open_requests *open, struct trace_writer *writer, uint64_t time_ns,
			   const struct gaps *gaps)
{
	struct map kept = { 0 };
	struct open_request *request;
	MAP_FOR_EACH(request, &open->by_key) {
		const struct event *start = request->start, *routed = request->routed;
		const struct process *process = start->thread->process;
		if (process_had_ended(process, time_ns) ||
		    gaps_may_hide_dotnet_event(gaps, process->pid, start->time_ns)) {
			open_request_destroy(request);
			continue;
		}
		map_put(&kept, MAP_KEY(request, &open->by_key), request);
		CLEANUP(buffer_free) struct buffer payload = { 0 };
		diagnostic_event_restate(&payload, cursor_over(start->data, start->payload_size),
					 time_ns > start->time_ns ? time_ns - start->time_ns : 1);
		put_at(writer, start, cursor_over(payload.data, payload.size), time_ns);
		if (routed)
			put_at(writer, routed, cursor_over(routed->data, routed->payload_size), time_ns);
	}
	map_free(&open->by_key);
	open->by_key = kept;
}

void open_requests_free(struct open_requests *open)
{
	forget(open, NULL);
	event_descriptions_free(&open->descriptions);
}
