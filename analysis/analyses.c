// The table of analyses.
#include "analysis/analysis.h"

// clang-format off
#define FOR_EACH_ANALYSIS(ANALYSIS) \
	ANALYSIS(diagnose) \
	ANALYSIS(info) \
	ANALYSIS(report) \
	ANALYSIS(requests) \
	ANALYSIS(spans) \
	ANALYSIS(gc) \
	ANALYSIS(jit) \
	ANALYSIS(io) \
	ANALYSIS(threadpool) \
	ANALYSIS(locks) \
	ANALYSIS(heap) \
	ANALYSIS(calls) \
	ANALYSIS(diff) \
	ANALYSIS(timeline) \
	ANALYSIS(metrics) \
	ANALYSIS(processes) \
	ANALYSIS(startup) \
	// In the order of rec-trace --help.
// clang-format on

#define DECLARE(name) extern const struct analysis name##_analysis;
FOR_EACH_ANALYSIS(DECLARE)

#define ADDRESS(name) &name##_analysis,
const struct analysis *const analyses[] = { FOR_EACH_ANALYSIS(ADDRESS) NULL };

const struct analysis *analysis_find(const char *name)
{
	const struct analysis *const *analysis = analyses;
	while (*analysis && strcmp((*analysis)->name, name) != 0)
		analysis++;
	return *analysis;
}
