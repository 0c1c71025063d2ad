// A source file with each line's weight, for report --source.
#pragma once
#include "analysis/profile.h"
#include "analysis/result.h"

// Adds the record `source`. The profile's stacks must have lines. `name` is a path on this machine, or the end of the
// file's path in the trace. ERROR_INPUT and -ENOENT if no sample has a line in such a file, or if several files fit.
MUST_CHECK int source_listing_put(const struct sample_profile *profile, enum metric_unit unit, const char *name,
				  struct result *result, struct error *err);
