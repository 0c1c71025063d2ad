// Where a recording's events come from, and where they can be lost.
#pragma once
#include <stdbool.h>

enum source {
	SOURCE_CPU,
	SOURCE_WAITS,
	SOURCE_KERNEL_EVENTS,
	SOURCE_USER_EVENTS,
	SOURCE_STREAM,
	SOURCE_PROCESSES, // Starts, ends and mappings.
	SOURCE_RECORDER,  // What the recorder says of the recording itself.
	SOURCE_COUNT,
};

enum loss_place {
	LOST_IN_KERNEL,
	LOST_IN_RUNTIME,
	LOST_IN_RECORDER,
	LOSS_PLACE_COUNT,
};

// Whether its events count as written. The others only describe processes, or the recording.
static inline bool source_is_counted(enum source source)
{
	return source != SOURCE_PROCESSES && source != SOURCE_RECORDER;
}

static inline bool source_is_dotnet(enum source source)
{
	return source == SOURCE_STREAM || source == SOURCE_USER_EVENTS;
}

// These names are shown to people and written to the trace.
const char *source_name(enum source source);
const char *loss_place_name(enum loss_place place);
