// Tells which events begin and end the pauses of a garbage collector. The runtime is also suspended for other purposes,
// by its sampler a thousand times a second; the thread that does so restarts it too. A pause may end on any thread.
#pragma once
#include "report/trace.h"

enum gc_edge {
	GC_EDGE_NONE,
	GC_PAUSE_BEGINS,
	GC_PAUSE_ENDS,
};

// Takes each thread's events in their order. in_other_suspension has a flag for each thread's index, false at first.
enum gc_edge gc_edge_of(bool *in_other_suspension, const struct view_event *event);
