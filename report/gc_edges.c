#include "report/gc_edges.h"

#include "nettrace-format/runtime_events.h"
#include "nettrace-reader/event_text.h"

enum gc_edge gc_edge_of(bool *in_other_suspension, const struct view_event *event)
{
	bool *in_other = &in_other_suspension[event->thread->index];
	if (event->type->role == ROLE_SUSPEND_START) {
		*in_other = !suspend_reason_is_gc(event_field_number(event->schema, event->payload, "Reason", 0));
		return *in_other ? GC_EDGE_NONE : GC_PAUSE_BEGINS;
	}
	if (event->type->role != ROLE_RESTART_STOP)
		return GC_EDGE_NONE;
	bool ends_other = *in_other;
	*in_other = false;
	return ends_other ? GC_EDGE_NONE : GC_PAUSE_ENDS;
}
