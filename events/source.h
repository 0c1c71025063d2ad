// Where a recording's events come from, and where they can be lost.
#pragma once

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

// These names are shown to people and written to the trace.
const char *source_name(enum source source);
const char *loss_place_name(enum loss_place place);
