#include "record/events/event.h"

void event_release(struct event *event)
{
	if (event->kind == EVENT_CODE_LOADED)
		symbol_unref(*(struct symbol **)event->data);
	stack_unref(event->stack);
	thread_unref(event->thread);
}
