// Internal to `diagnose`: what the rules have found so far.
#pragma once
#include "analysis/diagnosis/rule.h"
#include "analysis/diagnosis/thread_use.h"

struct diagnosis {
	const struct trace_scan *scan;
	const struct thread_use *use;
	enum finding_kind kind; // Of the rule that is running.
	struct finding **findings;
	size_t finding_count, finding_capacity;
	struct result_value *not_checked; // A list in the result.
};

// Also serves as a CLEANUP guard.
void diagnosis_free(struct diagnosis *diagnosis);
// Appends a space and the word, quoted for a shell if it needs that.
void command_put_word(struct buffer *command, const char *word);
