// Internal to `diagnose`: what the rules have found so far.
#pragma once
#include "analysis/diagnosis/rule.h"
#include "analysis/diagnosis/thread_use.h"

struct diagnosis {
	const struct trace_scan *scan;
	const struct thread_use *use;
	enum finding_kind kind; // Of the rule that is running.
	uint32_t checked_kinds, kinds_beyond_triage;
	struct finding **findings;
	size_t finding_count, finding_capacity;
	struct result_value *not_checked;	   // A list in the result.
	const struct result_value *next_recording; // Its row that names another profile, or NULL.
};

// Drops the other findings, and returns how many are left.
size_t diagnosis_keep_first(struct diagnosis *diagnosis, size_t count);
// Also serves as a CLEANUP guard.
void diagnosis_free(struct diagnosis *diagnosis);
