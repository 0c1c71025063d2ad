// A tree of calls as a part of a result: `callers`, `callees` or `tree`.
#pragma once
#include "analysis/call_tree.h"
#include "analysis/result.h"

// Shares are of all_weight. Unless it shows all, the text has one row for the middle of a long chain of calls outside
// the app's own code.
void call_tree_put(const struct call_tree *tree, enum metric_unit unit, uint64_t all_weight, bool shows_all,
		   struct result *result);
