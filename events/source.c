#include "events/source.h"

const char *source_name(enum source source)
{
	static const char *const names[SOURCE_COUNT] = {
		[SOURCE_CPU] = "CPU samples",
		[SOURCE_WAITS] = "waits",
		[SOURCE_KERNEL_EVENTS] = "kernel events",
		[SOURCE_USER_EVENTS] = ".NET user_events",
		[SOURCE_STREAM] = ".NET stream",
		[SOURCE_PROCESSES] = "process records",
		[SOURCE_RECORDER] = "recorder",
	};
	return names[source];
}

const char *loss_place_name(enum loss_place place)
{
	static const char *const names[LOSS_PLACE_COUNT] = {
		[LOST_IN_KERNEL] = "kernel",
		[LOST_IN_RUNTIME] = "runtime",
		[LOST_IN_RECORDER] = "recorder",
	};
	return names[place];
}
