// The account of a recording. A zeroed struct is an empty one.
#pragma once
#include "events/gaps.h"
#include "record/events/event.h"
#include "record/sinks/output_rescue.h"

#define HOTTEST_COUNT 5

struct source_counts {
	uint64_t written;
	uint64_t lost[LOSS_PLACE_COUNT];
};

struct hot_function {
	char *name;
	uint64_t samples;
};

// What one file holds.
struct trace_report {
	char *path; // NULL if there is no file.
	enum output_fate fate;
	bool is_partial;    // A failure has left out its end, whose events count as lost.
	bool has_uncounted; // One of its gaps hides a loss.
	uint64_t bytes;
	uint64_t duration_ns;
	struct source_counts sources[SOURCE_COUNT];
	struct source_counts untold[SOURCE_COUNT]; // The losses among those for which the file had no room.
	uint64_t late_count;
	uint64_t later_wait_parts; // Of the waits among the sources, those that continue another.
};

struct dump_report {
	struct trace_report trace;
	char *reason;
	char *failure; // NULL if it was written.
};

struct summary {
	char *path; // The name that was asked for.
	struct output_naming naming;
	uint64_t bytes;
	uint64_t duration_ns;
	struct trace_report
		trace; // At the end, unless is_flight. For a rotation: the totals, and the last file's path.
	bool is_flight, is_rotation;
	uint64_t file_count; // Of a rotation.
	struct dump_report *dumps;
	size_t dump_count, dump_capacity;
	const char *stop_reason;
	bool stopped_at_limit; // Of its output, rather than as the user asked.
	const char *sampler;   // NULL without CPU samples.

	// While it records, what the output has taken. In the end, what the files hold.
	struct source_counts sources[SOURCE_COUNT];
	uint64_t ring_written, ring_lost; // At the end: the totals of a flight recorder, in its dumps or not.
	uint64_t retimed;		  // Events that came too late for their place, and took a later time.
	uint64_t later_wait_parts;	  // At the end.
	uint64_t stacks, whole_stacks, approximate_stacks;
	uint64_t frames, named_frames;
	uint64_t samples, named_samples; // CPU samples; those whose innermost frame has a name.
	struct gaps gaps;

	// Filled in at the end.
	struct hot_function hottest[HOTTEST_COUNT];
	size_t hottest_count;
};

// Adds the counts, the size and the duration.
void trace_report_add(struct trace_report *total, const struct trace_report *trace);
// Once the files are closed: makes the counts theirs, and adds a gap for each count of lost or late events.
void summary_finish(struct summary *summary);
uint64_t sources_written(const struct source_counts sources[SOURCE_COUNT]);
uint64_t sources_lost(const struct source_counts sources[SOURCE_COUNT]);
void summary_free(struct summary *summary);
