#include "trace/outgoing_calls.h"

#include <xxhash.h>

#include "base/text.h"
#include "base/time_units.h"
#include "events/diagnostic_source.h"
#include "events/exception_events.h"
#include "trace/activity_scan.h"
#include "trace/sampling.h"

#define LONGEST_SENDING_NS NS_PER_MS
#define MAX_TWIN_CANDIDATES 1024

// From the outside in.
enum call_layer {
	LAYER_ENTITY_FRAMEWORK,
	LAYER_SQL_DRIVER,
	LAYER_NPGSQL_SPAN,
	LAYER_HTTP_CLIENT,
	LAYER_HTTP_HANDLER, // Once for each attempt and each redirect.
};

enum call_event {
	CALL_EVENT_NONE,
	CALL_EVENT_DIAGNOSTIC,
	CALL_EVENT_NPGSQL_START,
	CALL_EVENT_NPGSQL_STOP,
	CALL_EVENT_HTTP_START,
	CALL_EVENT_HTTP_STOP,
	CALL_EVENT_HTTP_DEQUEUED,
};

static const struct {
	const char *full_name;
	enum call_event event;
} call_events[] = {
	{ PROVIDER_DIAGNOSTIC_SOURCE "/Event", CALL_EVENT_DIAGNOSTIC },
	{ PROVIDER_DIAGNOSTIC_SOURCE "/Activity/Start", CALL_EVENT_DIAGNOSTIC },
	{ PROVIDER_DIAGNOSTIC_SOURCE "/Activity/Stop", CALL_EVENT_DIAGNOSTIC },
	{ PROVIDER_DIAGNOSTIC_SOURCE "/Activity1/Start", CALL_EVENT_DIAGNOSTIC },
	{ PROVIDER_DIAGNOSTIC_SOURCE "/Activity1/Stop", CALL_EVENT_DIAGNOSTIC },
	{ PROVIDER_DIAGNOSTIC_SOURCE "/Activity2/Start", CALL_EVENT_DIAGNOSTIC },
	{ PROVIDER_DIAGNOSTIC_SOURCE "/Activity2/Stop", CALL_EVENT_DIAGNOSTIC },
	{ PROVIDER_NPGSQL "/Command/Start", CALL_EVENT_NPGSQL_START },
	{ PROVIDER_NPGSQL "/Command/Stop", CALL_EVENT_NPGSQL_STOP },
	{ "System.Net.Http/Request/Start", CALL_EVENT_HTTP_START },
	{ "System.Net.Http/Request/Stop", CALL_EVENT_HTTP_STOP },
	{ "System.Net.Http/RequestLeftQueue", CALL_EVENT_HTTP_DEQUEUED },
};

struct open_layer {
	struct activity activity;
	enum call_layer layer;
	size_t call;
	// The rest is for LAYER_HTTP_CLIENT.
	uint64_t id_key;
	TAILQ_ENTRY(open_layer) in_clients;
};

// The latest layer that a thread has started.
struct thread_call {
	size_t number; // The call's index plus 1; 0 for none.
	enum call_layer layer;
	uint64_t id_key;
	uint64_t blocked_ns;
	// Since its last span ended. In version 9, the span of a command that fails has no status.
	bool has_npgsql_thrown;
};

// What a stop says.
struct call_answer {
	const struct trace_thread *thread;
	uint16_t status;
	bool has_failed;
};

struct call_pairing {
	struct trace *trace;
	const struct trace_scope *scope;
	uint8_t *events; // By type index: an enum call_event.
	bool *types;
	struct thread_call *threads;
	uint64_t *last_times_ns; // By process index.
	struct activities *open;
	TAILQ_HEAD(, open_layer) clients; // Oldest first.
	struct map clients_by_id;	  // The latest with each activity id.
	struct map sites;		  // By the index of a start's stack. A stack without a site stands for itself.
	bool has_handler_events, has_hidden_loss;
	uint64_t time_ns;
	struct call_answer answer; // Of the stop that is being fed.
	struct buffer text;
};

static bool resumes_async_method(const struct trace_frame *frame)
{
	return frame->role == ASSEMBLY_FRAMEWORK && frame->kind == FRAME_MANAGED &&
	       (strstr(frame->function, "StateMachineBox`") || strstr(frame->function, ".RunContinuations("));
}

const struct trace_stack *stack_app_caller(const struct trace_stack *stack)
{
	for (; stack && !stack->frame->is_app_code; stack = stack->caller)
		if (resumes_async_method(stack->frame))
			return NULL;
	return stack;
}

static const struct trace_stack *site_of(struct call_pairing *pairing, const struct trace_event *event)
{
	const struct trace_stack *stack = trace_detailed_stack_of(pairing->trace, event, STACK_OF_LINES);
	if (!stack)
		return NULL;
	const struct trace_stack *site = map_get(&pairing->sites, stack->index);
	if (!site) {
		site = stack_app_caller(stack) ?: stack;
		map_put(&pairing->sites, stack->index, (void *)site);
	}
	return site->frame->is_app_code ? site : NULL;
}

// 0 if the event has no activity id.
static uint64_t id_key_of(const struct trace_event *event)
{
	static const uint8_t no_id[GUID_SIZE];
	const uint8_t *id = trace_event_keyed(event).activity_id;
	return id && memcmp(id, no_id, GUID_SIZE) != 0
		       ? XXH3_64bits_withSeed(id, GUID_SIZE, event->thread->process->index)
		       : 0;
}

static bool has_blocked_on(const struct outgoing_calls *calls, size_t index, const struct trace_thread *thread)
{
	const struct thread_call *latest = &calls->pairing->threads[thread->index];
	return latest->number == index + 1 &&
	       2 * latest->blocked_ns > calls->pairing->time_ns - calls->items[index].start_ns;
}

static void end_layer(void *context, struct activity *activity, enum activity_outcome outcome)
{
	struct outgoing_calls *calls = context;
	struct call_pairing *pairing = calls->pairing;
	struct open_layer *layer = (struct open_layer *)activity;
	struct outgoing_call *call = &calls->items[layer->call];
	const struct call_answer *answer = &pairing->answer;
	if (outcome == ACTIVITY_PAIRED) {
		call->is_synchronous |= has_blocked_on(calls, layer->call, answer->thread);
		call->ending = CALL_ENDED;
		call->end_ns = MAX(pairing->time_ns, call->end_ns);
		call->stop_thread = answer->thread;
		call->status = answer->status ?: call->status;
		// A later attempt may succeed.
		call->has_failed = answer->has_failed || (call->has_failed && call->target->kind == CALL_SQL);
	} else if (outcome == ACTIVITY_UNFINISHED && !pairing->has_hidden_loss &&
		   (call->ending != CALL_ENDED || call->target->kind == CALL_HTTP)) {
		call->is_synchronous |= has_blocked_on(calls, layer->call, call->thread);
		call->ending = CALL_OPEN;
		call->end_ns = MAX(pairing->time_ns, call->end_ns);
		call->stop_thread = NULL;
	}
	if (layer->layer == LAYER_HTTP_CLIENT) {
		TAILQ_REMOVE(&pairing->clients, layer, in_clients);
		if (map_get(&pairing->clients_by_id, layer->id_key) == layer)
			map_remove(&pairing->clients_by_id, layer->id_key);
	}
	free(layer);
}

// The call, if any, of which this start is an inner layer: its index plus 1.
static size_t find_outer_call(const struct outgoing_calls *calls, const struct trace_event *event,
			      enum call_layer layer, const struct call_target *target, uint64_t id_key)
{
	const struct thread_call *latest = &calls->pairing->threads[event->thread->index];
	if (!calls->count)
		return 0;
	const struct outgoing_call *call = &calls->items[latest->number ? latest->number - 1 : 0];
	bool is_open = latest->number && call->ending != CALL_ENDED;
	if (layer == LAYER_SQL_DRIVER)
		return is_open && latest->layer == LAYER_ENTITY_FRAMEWORK && call->target == target ? latest->number
												    : 0;
	if (layer == LAYER_NPGSQL_SPAN)
		return is_open && latest->layer == LAYER_SQL_DRIVER ? latest->number : 0;
	if (layer != LAYER_HTTP_HANDLER || !id_key)
		return 0;
	if (is_open && latest->layer == LAYER_HTTP_CLIENT && latest->id_key == id_key && !call->has_reached_handler)
		return latest->number;
	const struct open_layer *client = map_get(&calls->pairing->clients_by_id, id_key);
	// The handler runs later if an outer one awaits. .NET 10 repeats ids, so it may be that of an earlier call.
	const struct open_layer *twin =
		client && client->activity.shares_id ? TAILQ_FIRST(&calls->pairing->clients) : NULL;
	for (size_t i = 0; i < MAX_TWIN_CANDIDATES && twin; i++, twin = TAILQ_NEXT(twin, in_clients))
		if (twin->id_key == id_key && !calls->items[twin->call].has_reached_handler)
			return twin->call + 1;
	return client ? client->call + 1 : 0;
}

static void start_layer(struct outgoing_calls *calls, const struct trace_event *event, enum call_layer layer,
			const struct call_target *target)
{
	struct call_pairing *pairing = calls->pairing;
	uint64_t id_key = layer >= LAYER_HTTP_CLIENT ? id_key_of(event) : 0;
	size_t number = find_outer_call(calls, event, layer, target, id_key);
	// Npgsql has spans for other things than commands. Without an id, HttpClient's stop cannot be found.
	if (!number && (!target || (layer == LAYER_HTTP_CLIENT && !id_key && pairing->has_handler_events)))
		return;
	if (!number && calls->count == MAX_OUTGOING_CALLS) {
		calls->left_out_count += layer == LAYER_SQL_DRIVER || layer == LAYER_HTTP_HANDLER;
		return;
	}
	if (!number) {
		*ARRAY_PUSH(calls->items, calls->count, calls->capacity) = (struct outgoing_call){
			.start_ns = event->time_ns,
			.end_ns = event->time_ns,
			.target = target,
			.request = trace_request_of(pairing->trace, event),
			.thread = event->thread,
			.is_in_scope = !pairing->scope->has_request &&
				       trace_scope_has_time(pairing->scope, event->time_ns) &&
				       trace_scope_has_event(pairing->scope, pairing->trace, event),
		};
		number = calls->count;
	}
	struct outgoing_call *call = &calls->items[number - 1];
	// Only the handler knows the method. A redirect does not change what was asked for.
	if (layer == LAYER_HTTP_HANDLER && !call->has_reached_handler) {
		call->target = target;
		call->has_reached_handler = true;
	}
	call->site = call->site ?: site_of(pairing, event);
	pairing->threads[event->thread->index] = (struct thread_call){ number, layer, id_key, .blocked_ns = 0 };

	struct open_layer *open = xmalloc(sizeof(*open));
	*open = (struct open_layer){ .layer = layer, .call = number - 1, .id_key = id_key };
	if (layer == LAYER_HTTP_CLIENT) {
		TAILQ_INSERT_TAIL(&pairing->clients, open, in_clients);
		map_put(&pairing->clients_by_id, id_key, open);
	}
	struct keyed_event keyed = trace_event_keyed(event);
	activities_start(pairing->open, &keyed, &open->activity);
}

static void stop_layer(struct call_pairing *pairing, const struct trace_event *event, uint16_t status, bool has_failed)
{
	has_failed |= status >= 500 || status == 408 || status == 429;
	pairing->answer = (struct call_answer){ event->thread, status, has_failed };
	struct keyed_event keyed = trace_event_keyed(event);
	activities_stop(pairing->open, &keyed);
}

static const char *keep_utf16(struct call_pairing *pairing, struct cursor utf16)
{
	pairing->text.size = 0;
	text_from_utf16(&pairing->text, utf16);
	return buffer_string(&pairing->text);
}

// DiagnosticSource sends the name of an enumerated value, if it has one.
static uint16_t parse_status(const char *text)
{
	static const struct {
		const char *name;
		uint16_t status;
	} names[] = {
		{ "OK", 200 },
		{ "RequestTimeout", 408 },
		{ "TooManyRequests", 429 },
		{ "InternalServerError", 500 },
		{ "NotImplemented", 501 },
		{ "BadGateway", 502 },
		{ "ServiceUnavailable", 503 },
		{ "GatewayTimeout", 504 },
	};
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(text, names[i].name) == 0)
			return names[i].status;
	return strtoul(text, NULL, 10);
}

static void feed_diagnostic_event(struct outgoing_calls *calls, const struct trace_event *event)
{
	struct call_pairing *pairing = calls->pairing;
	const struct trace_process *process = event->thread->process;
	struct diagnostic_event fields = diagnostic_event_read(event->payload);
	bool is_start = event->type->role == ROLE_ACTIVITY_START, is_stop = event->type->role == ROLE_ACTIVITY_STOP;
	bool is_entity = utf16_is(fields.source, DIAGNOSTICS_OF_ENTITY_FRAMEWORK);
	if (utf16_is(fields.source, DIAGNOSTICS_OF_HTTP_HANDLER)) {
		if (utf16_is(fields.name, "System.Net.Http.Request")) {
			const char *host = keep_utf16(pairing, diagnostic_event_value(&fields, "Host"));
			start_layer(calls, event, LAYER_HTTP_HANDLER,
				    call_targets_get_http(&calls->targets, process,
							  diagnostic_event_value(&fields, "Method"), host,
							  diagnostic_event_value(&fields, "Path")));
		} else if (utf16_is(fields.name, "System.Net.Http.Response")) {
			struct cursor status = diagnostic_event_value(&fields, "StatusCode");
			stop_layer(pairing, event, parse_status(keep_utf16(pairing, status)), !status.left);
		}
	} else if (utf16_is(fields.source, DIAGNOSTICS_OF_NPGSQL)) {
		bool *has_thrown = &pairing->threads[event->thread->index].has_npgsql_thrown;
		if (is_start)
			start_layer(calls, event, LAYER_NPGSQL_SPAN, NULL);
		else if (is_stop)
			stop_layer(pairing, event, 0,
				   *has_thrown || utf16_is(diagnostic_event_value(&fields, "Status"), "Error"));
		*has_thrown = false;
	} else if (is_entity || utf16_is(fields.source, DIAGNOSTICS_OF_SQL_CLIENT)) {
		const char *name = keep_utf16(pairing, fields.name);
		if (is_start && strstr(name, "Command"))
			start_layer(calls, event, is_entity ? LAYER_ENTITY_FRAMEWORK : LAYER_SQL_DRIVER,
				    call_targets_get_sql(&calls->targets, process,
							 diagnostic_event_value(&fields, "CommandText"),
							 diagnostic_event_value(&fields, "DataSource")));
		else if (is_stop && strstr(name, "Command"))
			stop_layer(pairing, event, 0, strstr(name, "Error") || strstr(name, "Canceled"));
	}
}

static void start_http_client(struct outgoing_calls *calls, const struct trace_event *event)
{
	struct cursor payload = event->payload, no_method = { 0 };
	uint32_t usual_port = utf16_is(cursor_utf16z(&payload), "https") ? 443 : 80;
	struct buffer *host = &calls->pairing->text;
	keep_utf16(calls->pairing, cursor_utf16z(&payload));
	uint32_t port = cursor_u32(&payload);
	if (port != usual_port)
		buffer_printf(host, ":%u", port);
	start_layer(calls, event, LAYER_HTTP_CLIENT,
		    call_targets_get_http(&calls->targets, event->thread->process, no_method, buffer_string(host),
					  cursor_utf16z(&payload)));
}

// .NET 10 repeats activity ids. Of the calls with this one, it is the last that began before the wait did.
static void note_dequeued(struct outgoing_calls *calls, const struct trace_event *event)
{
	struct cursor payload = event->payload;
	uint64_t bits = cursor_u64(&payload), id_key = id_key_of(event);
	double waited_ms;
	memcpy(&waited_ms, &bits, sizeof(waited_ms));
	if (!id_key || !(waited_ms > 0 && waited_ms * NS_PER_MS < (double)event->time_ns))
		return;
	uint64_t waited_ns = waited_ms * NS_PER_MS;
	const struct open_layer *found = map_get(&calls->pairing->clients_by_id, id_key);
	if (!found || found->activity.shares_id) {
		found = NULL;
		const struct open_layer *client = TAILQ_FIRST(&calls->pairing->clients);
		for (size_t i = 0; i < MAX_TWIN_CANDIDATES && client; i++, client = TAILQ_NEXT(client, in_clients)) {
			if (client->activity.start_ns + waited_ns > event->time_ns)
				break;
			found = client->id_key == id_key && !calls->items[client->call].queue_ns ? client : found;
		}
	}
	if (found)
		calls->items[found->call].queue_ns += waited_ns;
}

// The rethrows of the command and of the app come after the span's end, and must not count for the next one.
static bool is_thrown_by_npgsql_reader(struct call_pairing *pairing, const struct trace_event *event)
{
	if (!text_starts_with(exception_event_type(&pairing->text, event->payload), "Npgsql."))
		return false;
	const struct trace_stack *stack = trace_stack_of(pairing->trace, event);
	while (stack && !stack->frame->is_app_code && !text_starts_with(stack->frame->function, "Npgsql."))
		stack = stack->caller;
	return stack && text_starts_with(stack->frame->function, "Npgsql.NpgsqlDataReader");
}

static int feed(void *context, const struct trace_event *event)
{
	struct outgoing_calls *calls = context;
	struct call_pairing *pairing = calls->pairing;
	struct cursor payload = event->payload, no_server = { 0 };
	pairing->time_ns = MAX(event->time_ns, pairing->time_ns);
	uint64_t *last_ns = &pairing->last_times_ns[event->thread->process->index];
	const struct sampling_pause *pause =
		trace_sampling_next_pause(pairing->trace, NEED_REQUESTS, event->thread->process, *last_ns);
	if (pause && pause->until_ns <= event->time_ns)
		activities_note_loss(pairing->open);
	*last_ns = event->time_ns;
	switch ((enum call_event)pairing->events[event->type->index]) {
	case CALL_EVENT_DIAGNOSTIC:
		feed_diagnostic_event(calls, event);
		break;
	case CALL_EVENT_NPGSQL_START:
		start_layer(calls, event, LAYER_SQL_DRIVER,
			    call_targets_get_sql(&calls->targets, event->thread->process, cursor_utf16z(&payload),
						 no_server));
		break;
	case CALL_EVENT_NPGSQL_STOP:
		stop_layer(pairing, event, 0, false);
		break;
	case CALL_EVENT_HTTP_START:
		start_http_client(calls, event);
		break;
	case CALL_EVENT_HTTP_STOP: {
		int32_t status = cursor_u32(&payload); // From .NET 8 on; -1 if no response came.
		stop_layer(pairing, event, MAX(status, 0), status < 0);
		break;
	}
	case CALL_EVENT_HTTP_DEQUEUED:
		note_dequeued(calls, event);
		break;
	case CALL_EVENT_NONE:
		if (event->type->role == ROLE_PROCESS_EXIT)
			activities_forget_process(pairing->open, event->thread->process->index);
		else if (event->type->role == ROLE_EXCEPTION)
			pairing->threads[event->thread->index].has_npgsql_thrown |=
				is_thrown_by_npgsql_reader(pairing, event);
		else if (trace_event_tells_of_lost_dotnet_events(pairing->trace, event))
			activities_note_loss(pairing->open);
		break;
	}
	return 0;
}

static void cut_calls(void *context, const struct trace_host *host, uint64_t time_ns)
{
	struct call_pairing *pairing = ((struct outgoing_calls *)context)->pairing;
	uint64_t latest_ns = pairing->time_ns;
	pairing->time_ns = time_ns;
	activities_forget_host(pairing->open, pairing->trace, host, time_ns);
	pairing->time_ns = latest_ns;
}

static void end_open_calls(void *context)
{
	struct outgoing_calls *calls = context;
	struct call_pairing *pairing = calls->pairing;
	pairing->time_ns = trace_contents(pairing->trace)->duration_ns;
	activities_destroy(TAKE(pairing->open));
	for (size_t i = 0; i < calls->count; i++) {
		struct outgoing_call *call = &calls->items[i];
		if (call->ending == CALL_ENDED)
			continue;
		const struct sampling_pause *pause =
			trace_sampling_next_pause(pairing->trace, NEED_REQUESTS, call->thread->process, call->start_ns);
		if (!pause || trace_has_hole_between(call->thread->process, call->start_ns, pause->from_ns))
			continue;
		bool is_cut = pause->from_ns > call->start_ns && (!call->request || call->request->is_cut);
		call->ending = is_cut ? CALL_CUT : CALL_END_UNKNOWN;
		call->end_ns = is_cut ? pause->from_ns : call->start_ns;
	}
}

void outgoing_calls_listen(struct outgoing_calls *calls, struct trace_scan *scan)
{
	const struct trace_contents *contents = trace_contents(scan->trace);
	struct call_pairing *pairing = xmalloc(sizeof(*pairing));
	*pairing = (struct call_pairing){
		.trace = scan->trace,
		.scope = scan->scope,
		.events = xcalloc(contents->type_count + 1, sizeof(*pairing->events)),
		.types = xcalloc(contents->type_count + 1, sizeof(*pairing->types)),
		.threads = xcalloc(contents->thread_count + 1, sizeof(*pairing->threads)),
		.last_times_ns = xcalloc(contents->process_count + 1, sizeof(uint64_t)),
		.open = activities_create(end_layer, calls),
		.has_hidden_loss = contents->has_uncounted_gap ||
				   (contents->lost_count && !trace_has_role(scan->trace, ROLE_LOST)),
	};
	TAILQ_INIT(&pairing->clients);
	*calls = (struct outgoing_calls){ .targets.trace = scan->trace, .pairing = pairing };
	for (size_t i = 0; i < contents->type_count; i++) {
		const struct trace_event_type *type = contents->types[i];
		for (size_t j = 0; j < ARRAY_SIZE(call_events); j++)
			if (strcmp(type->full_name, call_events[j].full_name) == 0)
				pairing->events[i] = call_events[j].event;
		pairing->types[i] =
			pairing->events[i] || ROLE_BIT(type->role) & (ROLE_BIT(ROLE_PROCESS_EXIT) |
								      ROLE_BIT(ROLE_LOST) | ROLE_BIT(ROLE_EXCEPTION));
		pairing->has_handler_events |= pairing->events[i] == CALL_EVENT_DIAGNOSTIC && type->role == ROLE_OTHER;
	}
	trace_scan_add(scan,
		       (struct trace_listener){ feed, calls, .types = pairing->types, .takes_all_times = true,
						.takes_all_threads = true, .cut = cut_calls, .end = end_open_calls });
}

void outgoing_calls_note_wait(struct outgoing_calls *calls, const struct trace_sample *wait)
{
	struct thread_call *latest = &calls->pairing->threads[wait->thread->index];
	if (wait->purpose == PURPOSE_IDLE)
		latest->number = 0;
	else if (wait->purpose == PURPOSE_SOCKET || wait->purpose == PURPOSE_HANDLE || wait->purpose == PURPOSE_OTHER)
		latest->blocked_ns += wait->length_ns;
}

void outgoing_calls_note_sample(struct outgoing_calls *calls, const struct trace_sample *sample)
{
	static const char *const senders[CALL_KIND_COUNT][2] = {
		[CALL_HTTP] = { "System.Net.Http.HttpConnectionPool", "System.Net.Http.Http2Connection" },
		[CALL_SQL] = { "Npgsql.Internal.", "SqlClient.TdsParser" },
	};
	size_t number = calls->pairing->threads[sample->thread->index].number;
	struct outgoing_call *call = number ? &calls->items[number - 1] : NULL;
	if (!call || call->site || call->ending == CALL_ENDED || sample->time_ns > call->start_ns + LONGEST_SENDING_NS)
		return;
	const char *const *names = senders[call->target->kind];
	for (const struct trace_stack *stack = sample->stack; stack && !stack->frame->is_app_code;
	     stack = stack->caller) {
		if (strstr(stack->frame->function, names[0]) || strstr(stack->frame->function, names[1])) {
			call->site = site_of(calls->pairing, sample->event);
			return;
		}
	}
}

void outgoing_calls_free(struct outgoing_calls *calls)
{
	struct call_pairing *pairing = calls->pairing;
	if (pairing) {
		activities_destroy(pairing->open);
		free(pairing->events);
		free(pairing->types);
		free(pairing->threads);
		free(pairing->last_times_ns);
		map_free(&pairing->clients_by_id);
		map_free(&pairing->sites);
		buffer_free(&pairing->text);
		free(pairing);
	}
	free(calls->items);
	call_targets_free(&calls->targets);
	*calls = (struct outgoing_calls){ 0 };
}
