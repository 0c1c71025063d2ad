// The thread that owns the breakpoints of --calls. It looks for new code often while there can be any. The
// functions here are for the recording's thread, and do not wait unless they say so.
#pragma once
#include "record/calls/placement.h"

struct placer;

struct placed_process {
	uint64_t serial, start_ns;
	pid_t pid;
	unsigned runtime_version;
};

struct inlined_function {
	uint32_t function;
	uint64_t method_ids[MAX_NAMED_INLINERS];
	size_t count;
};

// The tables must last until placer_destroy has returned true.
MUST_CHECK int placer_create(struct call_tables tables, uint64_t calls_per_second, struct placer **ret,
			     struct error *err);
// Waits for the thread a little. False if it is stuck, and was abandoned.
bool placer_destroy(struct placer *placer);

// Takes over the match's texts. What is added before placer_begin is weighed together.
void placer_add(struct placer *placer, const struct placed_process *process, uint32_t function,
		struct call_match match);
void placer_forget(struct placer *placer, uint64_t process_serial);
void placer_begin(struct placer *placer);
// Whether the functions from before placer_begin have their breakpoints.
bool placer_has_begun(struct placer *placer);
// Suspending waits a little, until the breakpoints are off.
void placer_suspend(struct placer *placer, bool is_suspended);
void placer_stop(struct placer *placer);
bool placer_has_stopped(struct placer *placer);

// Moves the thread's new gaps to `gaps`. Returns how many hits were missed since the last call.
uint64_t placer_collect(struct placer *placer, struct gaps *gaps);
// False if there is no further one.
bool placer_take_inlined(struct placer *placer, struct inlined_function *ret);
// Where some code of the function starts, or 0.
uint64_t placer_entry_of(const struct placer *placer, uint32_t function);
