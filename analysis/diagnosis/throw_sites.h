// Where each process throws, by the app's line and the exception's type. An analysis without a verb.
#pragma once
#include "analysis/analysis.h"

struct throw_origin {
	const struct trace_frame *place; // NULL if the stack has none of the app's code.
	const char *type;		 // Or NULL.
	uint64_t count;
};

struct process_throws {
	uint64_t key;
	uint64_t count;
	struct map sites;
	struct throw_origin commonest[2]; // After the scan. One that does not exist has no count.
};

struct throw_sites {
	struct map processes; // By the process's key.
};

extern const struct analysis throw_sites_analysis;
