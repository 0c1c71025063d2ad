// What each process's threads spent their time on. It is an analysis without a verb, whose state the rules read.
#pragma once
#include "analysis/diagnosis/rule.h"
#include "trace/stack_sums.h"

struct process_use {
	struct process_work work;
};

struct thread_use {
	struct map processes;  // By pid.
	struct stack_sums cpu; // By process, with lines.
};

extern const struct analysis thread_use_analysis;
