#include "trace/exceptions.h"

struct trace_throw trace_throw_of(struct throws *throws, const struct trace_event *event,
				  const struct trace_stack *stack)
{
	struct throw_site site = { 0 };
	// Code without a name may be a stub of the runtime's, or the very method that threw.
	const struct trace_stack *thrower = stack, *unnamed = NULL;
	for (; thrower; thrower = thrower->caller) {
		const struct trace_frame *frame = thrower->frame;
		bool is_managed = frame->kind == FRAME_MANAGED;
		if (!throw_site_add_frame(&site, is_managed && frame->named ? frame->function : NULL,
					  frame->is_app_code))
			break;
		if (is_managed)
			unnamed = frame->named ? NULL : unnamed ?: thrower;
	}
	struct keyed_event keyed = trace_event_keyed(event);
	bool is_rethrow = throws_is_rethrow(throws, &keyed, &site);
	return (struct trace_throw){ .is_rethrow = is_rethrow,
				     .is_uncertain = !is_rethrow && !site.is_dispatched && (unnamed || !thrower),
				     .stack = unnamed ?: thrower ?: stack };
}
