// Ranked findings as a result.
#pragma once
#include "analysis/diagnosis/diagnosis.h"

// Fills the list `findings`, and lays out the whole answer. A brief layout leaves out some of it.
void findings_put(const struct diagnosis *diagnosis, bool is_brief, struct result_value *findings,
		  struct result *result);
