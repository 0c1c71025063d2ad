// The time in which threads were blocked on disks. It is an analysis without a verb, whose state the rule `disk` reads.
// It also has what the events of files lack: faults in mapped files, and operations that never ended.
#pragma once
#include "analysis/analysis.h"
#include "trace/stack_sums.h"

struct disk_waits {
	struct stack_sums sums; // By process, with lines.
};

extern const struct analysis disk_waits_analysis;
