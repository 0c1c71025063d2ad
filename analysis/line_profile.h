// A profile's samples by source line, for report --lines; and which modules have lines.
#pragma once
#include "analysis/profile.h"
#include "analysis/result.h"

// Adds the tables byLine and byApplicationLine, of at most row_limit rows each. The profile's stacks must have lines.
void line_profile_put(const struct sample_profile *profile, enum metric_unit unit, size_t row_limit,
		      struct result *result);
// Says why modules of the app have no lines, or else the hottest native one, or why nothing has.
void line_profile_warn(struct trace *trace, const struct sample_profile *profile, struct result *result);
// Adds the table `lines`: for each module that a scan has met, where its lines are from or why it has none.
void line_profile_put_modules(struct trace *trace, size_t row_limit, struct result *result);
