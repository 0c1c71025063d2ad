// The order of findings: by the time lost, with each cause above its symptoms.
#pragma once
#include "analysis/diagnosis/diagnosis.h"

// The FINDING_BITs of the kinds that one of this kind can cause.
uint32_t usual_symptoms(enum finding_kind kind);
// Settles each finding's severity, and sorts them, worst first.
void diagnosis_rank(struct diagnosis *diagnosis);
