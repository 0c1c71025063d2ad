#include "trace/function_calls.h"

#include "base/text.h"
#include "trace/needs.h"

struct call_listener {
	struct trace *trace;
	const struct trace_scope *scope;
	function_call_visitor *visit; // NULL once the scan is over.
	void *context;
	bool *types;
	struct call_pairs pairs;
	struct function_call exiting; // For an exit whose entry the trace lacks.
	struct buffer text;
};

// A call outside the scope has no function.
static void give_call(void *context, const struct paired_call *paired)
{
	struct call_listener *listener = context;
	struct function_call call = paired->user ? *(struct function_call *)paired->user : listener->exiting;
	free(paired->user);
	call.outcome = paired->outcome;
	call.start_ns = paired->start_ns;
	call.duration_ns = paired->duration_ns;
	call.cpu_ns = paired->cpu_ns;
	if (listener->visit && call.function && trace_scope_has_time(listener->scope, call.start_ns))
		listener->visit(listener->context, &call);
}

static void see_exception(struct call_listener *listener, const struct trace_event *event)
{
	if (!call_pairs_has_open(&listener->pairs, event->thread->index))
		return;
	const struct trace_stack *stack = trace_stack_of(listener->trace, event);
	CLEANUP(freep) uint64_t *frames = xcalloc(stack ? stack->depth : 1, sizeof(*frames));
	size_t count = 0;
	for (; stack; stack = stack->caller)
		if (!stack->frame->is_state_machine)
			frames[count++] = call_name_key(stack->frame->short_name);
	call_pairs_throw(&listener->pairs, event->thread->index, event->time_ns, frames, count);
}

static bool has_function(const struct trace_stack *stack, const struct trace_frame *function)
{
	while (stack && trace_frame_function(stack->frame) != function)
		stack = stack->caller;
	return stack;
}

static int see_event(void *context, const struct trace_event *event)
{
	struct call_listener *listener = context;
	if (event->type->role == ROLE_EXCEPTION) {
		see_exception(listener, event);
		return 0;
	}
	bool is_exit = strcmp(event->type->name, CALL_EXIT) == 0;
	struct call_payload payload;
	if (!call_payload_parse(event->payload, is_exit, &payload))
		return 0;
	struct trace *trace = listener->trace;
	struct function_call call = { .thread = event->thread };
	listener->text.size = 0;
	text_from_utf16(&listener->text, payload.parameters);
	call.parameters = trace_keep_text(trace, buffer_string(&listener->text));
	const char *name = call_short_name(&listener->text, &payload);
	if (trace_scope_has_event(listener->scope, trace, event) &&
	    trace_scope_has_stack(listener->scope, trace_stack_of(trace, event)))
		call.function = trace_keep_text(trace, buffer_string(&listener->text));
	if (is_exit) {
		listener->exiting = call;
		call_pairs_exit(&listener->pairs, event->thread->index, event->time_ns, &payload);
		return 0;
	}
	// The leaf is a stub of the runtime if the method had no code yet.
	const struct trace_stack *stack = trace_detailed_stack_of(trace, event, STACK_OF_LINES);
	if (stack && text_starts_with(trace_frame_function(stack->frame)->short_name, name))
		call.frame = trace_frame_function(stack->frame);
	call.callers = stack ? stack->caller : NULL;
	struct function_call *open = xmemdup(&call, sizeof(call));
	open->is_recursive = call_pairs_enter(&listener->pairs, event->thread->index,
					      &(struct paired_call){ .start_ns = event->time_ns,
								     .stack_pointer = payload.stack_pointer,
								     .name_key = call_name_key(name),
								     .user = open }) &&
			     (!call.frame || has_function(call.callers, call.frame));
	return 0;
}

static void end(void *context)
{
	call_pairs_finish(&((struct call_listener *)context)->pairs);
}

static void release(void *context)
{
	struct call_listener *listener = context;
	listener->visit = NULL;
	call_pairs_finish(&listener->pairs);
	buffer_free(&listener->text);
	free(listener->types);
	free(listener);
}

void function_calls_listen(struct trace_scan *scan, function_call_visitor *visit, void *context)
{
	if (!trace_has_events(scan->trace, NEED_FUNCTION_CALLS))
		return;
	const struct trace_contents *contents = trace_contents(scan->trace);
	struct call_listener *listener = xmalloc(sizeof(*listener));
	*listener = (struct call_listener){ scan->trace,
					    scan->scope,
					    visit,
					    context,
					    xcalloc(contents->type_count, sizeof(bool)),
					    .pairs = { give_call, .context = listener } };
	for (size_t i = 0; i < contents->type_count; i++)
		listener->types[i] = trace_event_type_serves(contents->types[i], NEED_FUNCTION_CALLS | NEED_EXCEPTIONS);
	trace_scan_add(scan,
		       (struct trace_listener){ see_event, listener, .types = listener->types, .takes_all_times = true,
						.takes_all_threads = true, .end = end, .release = release });
}
