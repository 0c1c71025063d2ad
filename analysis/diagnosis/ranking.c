#include "analysis/diagnosis/ranking.h"

uint32_t usual_symptoms(enum finding_kind kind)
{
	return kind == FINDING_CPU ? FINDING_BIT(FINDING_CPU_THROTTLED) : 0;
}

static int compare_findings(const void *left, const void *right)
{
	const struct finding *a = *(struct finding *const *)left, *b = *(struct finding *const *)right;
	return b->is_high - a->is_high ?: (a->lost_ns < b->lost_ns) - (a->lost_ns > b->lost_ns);
}

void diagnosis_rank(struct diagnosis *diagnosis)
{
	if (diagnosis->finding_count)
		qsort(diagnosis->findings, diagnosis->finding_count, sizeof(*diagnosis->findings), compare_findings);
}
