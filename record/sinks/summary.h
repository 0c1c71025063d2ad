// The account of a recording. A zeroed struct is an empty one.
#pragma once
#include "events/gaps.h"
#include "record/events/event.h"
#include "record/sinks/output_name.h"

#define HOTTEST_COUNT 5

struct source_counts {
	uint64_t written;
	uint64_t lost[LOSS_PLACE_COUNT];
};

struct hot_function {
	char *name;
	uint64_t samples;
};

struct dump_report {
	char *path;
	char *reason;
	char *failure; // NULL if it was written.
	uint64_t bytes;
};

struct summary {
	char *path;
	struct output_naming naming; // Of the path, until the file has it.
	uint64_t bytes;
	uint64_t duration_ns;
	bool is_flight;
	struct dump_report *dumps;
	size_t dump_count, dump_capacity;
	const char *stop_reason;
	bool stopped_at_limit; // Of its output, rather than as the user asked.
	const char *sampler;   // NULL without CPU samples.

	struct source_counts sources[SOURCE_COUNT];
	uint64_t retimed; // Events that came too late for their place, and took a later time.
	uint64_t stacks, whole_stacks, approximate_stacks;
	uint64_t frames, named_frames;
	struct gaps gaps;

	// Filled in at the end.
	struct hot_function hottest[HOTTEST_COUNT];
	size_t hottest_count;
};

// Adds a gap for each count of lost or late events. Call it once, when the counts are final.
void summary_add_count_gaps(struct summary *summary);
uint64_t summary_written(const struct summary *summary);
uint64_t summary_lost(const struct summary *summary);
uint64_t source_counts_lost(const struct source_counts *counts);
void summary_free(struct summary *summary);
