// The verb io. The rule for the finding `disk` reads its state.
#pragma once
#include "analysis/analysis.h"
#include "analysis/io_sums.h"

struct io_report {
	size_t top;
	bool needs_paths; // It then takes no other events in place of those of the profile io.
	bool has_paths, has_descriptors;
	struct io_sums sums;
};

extern const struct analysis io_analysis;
