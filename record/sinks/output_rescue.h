// Finds a trace that was renamed while it was written, and saves one that was deleted or replaced: its bytes exist for
// as long as it is open.
#pragma once
#include "record/sinks/output_file.h"

enum output_fate {
	OUTPUT_UNTOUCHED,
	OUTPUT_MOVED,
	OUTPUT_RESTORED,
};

// For a published file that is complete. On success, it is open and has its true path. It may copy the whole file.
MUST_CHECK int output_rescue(struct output_file *file, enum output_fate *ret_fate, struct error *err);
