// Turns a capture into the addresses of its frames, by looking code up by process and time.
#pragma once
#include "process/unwind_rules.h"
#include "record/events/stack.h"

struct unwound {
	size_t count;
	size_t leaf_count; // The kernel's frames and the interrupted one: what seldom recurs.
	unsigned flags;	   // enum stack_flags
	bool has_generated_code;
	// Leaf first. A caller's address lies within its call instruction, so that it names the right function and
	// line.
	uint64_t addresses[STACK_MAX_FRAMES];
};

// With may_wait, it stops at the first thing that a job is still fetching and returns that job: try again when it is
// finished. Otherwise, and when nothing is missing, it returns 0 and has done its best.
job_id unwind(struct rules *rules, struct process *process, uint64_t time_ns, const struct capture *capture,
	      bool may_wait, struct unwound *ret);
