// Finds the unwind rule for an address in a process, from whatever describes that code, and caches it.
#pragma once
#include "process/process.h"
#include "unwind/frame.h"

enum code_kind {
	CODE_NONE, // Nothing executable is mapped there.
	CODE_FILE,
	CODE_GENERATED,
};

struct code_rule {
	struct unwind_rule rule;
	uint8_t kind;
	bool keeps_frame_pointer; // Without a rule: its compiler is known to chain every frame.
};

struct rules;

struct rules *rules_create(void);
// Brings the table that most lookups end in into the CPU's caches.
void rules_warm(const struct rules *rules);
// Destroy the job pool first.
void rules_destroy(struct rules *rules);

// If *job is set on return, that job is fetching something that would give a better answer.
struct code_rule rules_find(struct rules *rules, struct process *process, uint64_t time_ns, const struct frame *frame,
			    job_id *job);
