// Whom code without a name works for: the nearest named function among its callers.
#pragma once
#include "analysis/profile.h"
#include "analysis/result.h"
#include "base/buffer.h"

// What one unnamed frame did for one function.
struct unnamed_work {
	struct profile_function part;	     // Only its frame, self and total are set.
	const struct trace_frame *works_for; // NULL if no caller has a name.
	struct unnamed_work *next;	     // Of the same frame. The heaviest is first; the others have no order.
	const struct trace_stack *counted_for;
};

struct unnamed_works {
	struct map by_pair;
	struct unnamed_work **by_frame; // By index; NULL for a frame with a name, or without samples.
};

// The profile must be finished.
struct unnamed_works unnamed_works_find(const struct sample_profile *profile);
// Also serves as a CLEANUP guard.
void unnamed_works_free(struct unnamed_works *works);
// Gives a row its "worksFor", and appends to its title. `total` is the row's, of which the work may be a part.
void unnamed_work_put(const struct unnamed_work *work, struct sample_sum total, struct result_value *record,
		      struct buffer *title);
