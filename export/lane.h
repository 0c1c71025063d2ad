// One thread's track in the timeline: its stack over time, as nested slices. It holds only the stack that is open, and
// writes the frames in which the next one differs.
#pragma once
#include "export/timeline.h"
#include "trace/stack_path.h"

// A time during which the thread had one stack.
struct stretch {
	uint64_t start_ns;
	uint64_t end_ns;
	// If the next stretch starts no more than this after end_ns, the frames that the two share stay open.
	uint64_t reach_ns;
	const struct trace_stack *stack; // May be NULL.
	const char *wait;		 // The name of a slice below the stack; NULL if the thread ran.
	const char *wait_arguments;
};

// Start with { .thread = thread }.
struct lane {
	const struct trace_thread *thread;
	const struct trace_stack *open; // NULL if no frame is open.
	bool waited;			// The last stretch's end was measured, and not assumed as a sample's is.
	uint64_t written_ns;		// No later event may be older.
	uint64_t next_begin_ns;		// Just after the last end of a slice.
	uint64_t end_ns;
	uint64_t reach_ns;
	struct stretch held; // The last sample, not yet written; zeroed if there is none.
};

// Stretches come in the order of their events: a sample at its start, a wait at its end. One that overlaps a sample
// cuts it short. scratch may be shared between lanes.
void lane_add(struct lane *lane, struct timeline *timeline, struct stretch stretch, struct stack_path *scratch);
// Writes what is left, and ends the open frames.
void lane_close(struct lane *lane, struct timeline *timeline, struct stack_path *scratch);
