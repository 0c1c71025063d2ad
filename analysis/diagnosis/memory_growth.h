// Whether a .NET process's resident memory grows, in the managed heap or outside it, by the runtime's counters. It is
// what the rules on leaks have where their own profile was not recorded.
#pragma once
#include "analysis/diagnosis/rule.h"

extern const struct analysis memory_growth_analysis;

enum memory_part {
	MEMORY_IN_HEAP,
	MEMORY_OUTSIDE_HEAP,
};

// Adds a finding for each process in which that part grows, with the profile that would find the line; or says why it
// cannot tell. The question is NULL if the trace has no counters.
void memory_growth_check(struct diagnosis *diagnosis, const struct question *growth, enum memory_part part);
// By how many bytes that part grew; 0 if by too little to tell.
uint64_t memory_growth_of(const struct question *growth, const struct trace_process *process, enum memory_part part);
