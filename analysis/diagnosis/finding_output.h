// Ranked findings as a result.
#pragma once
#include "analysis/diagnosis/diagnosis.h"

// Fills the list `findings`, and lays out the whole answer.
void findings_put(const struct diagnosis *diagnosis, struct result_value *findings, struct result *result);
