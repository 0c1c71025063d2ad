#include "record/flight/slow_calls.h"

#include "events/own_events.h"

static void forget_call(void *context, const struct paired_call *call)
{
	(void)context;
	free(call->user);
}

static uint64_t time_throw(struct slow_calls *calls, const struct event *event, uint64_t thread_key)
{
	if (!event->stack || !call_pairs_has_open(&calls->pairs, thread_key))
		return 0;
	CLEANUP(csharp_name_free) struct csharp_name name = { 0 };
	CLEANUP(freep) uint64_t *frames = xcalloc(event->stack->count, sizeof(*frames));
	struct frame_reader reader = { .stack = event->stack };
	for (size_t i = 0; i < event->stack->count; i++)
		if (symbol_csharp_name(stack_next_frame(&reader)->symbol, &name))
			frames[i] = call_name_key(buffer_string(&name.brief));
	const struct paired_call *call =
		call_pairs_throw(&calls->pairs, thread_key, event->time_ns, frames, event->stack->count);
	calls->function.size = 0;
	buffer_text(&calls->function, call ? call->user : "");
	return call ? call->duration_ns : 0;
}

uint64_t slow_calls_feed(struct slow_calls *calls, const struct event *event, const struct keyed_event *keyed)
{
	calls->pairs.ended = forget_call;
	uint64_t thread_key = hash_pair(keyed->process_key, keyed->thread_key);
	if (keyed->description->role == ROLE_EXCEPTION)
		return time_throw(calls, event, thread_key);
	const struct event_schema *schema = &keyed->description->schema;
	bool is_exit = schema->id == OWN_CALL_EXIT;
	struct call_payload payload;
	if ((!is_exit && schema->id != OWN_CALL_ENTER) || strcmp(schema->provider, PROVIDER_OWN) != 0 ||
	    !call_payload_parse(keyed->payload, is_exit, &payload))
		return 0;
	const char *name = call_short_name(&calls->function, &payload);
	if (is_exit)
		call_pairs_exit(&calls->pairs, thread_key, event->time_ns, &payload);
	else
		call_pairs_enter(&calls->pairs, thread_key,
				 &(struct paired_call){ .start_ns = event->time_ns,
							.stack_pointer = payload.stack_pointer,
							.name_key = call_name_key(name),
							.user = xstrdup(buffer_string(&calls->function)) });
	return payload.duration_ns;
}

void slow_calls_free(struct slow_calls *calls)
{
	call_pairs_finish(&calls->pairs);
	buffer_free(&calls->function);
}
