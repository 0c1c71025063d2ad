// Keeps an output's summary. As a sink in front of the output, it counts what that took and refused. From the events
// that go into files, it learns how good the stacks are, and where the CPU samples fell. A zeroed struct may be freed.
#pragma once
#include "record/sinks/sink.h"
#include "record/sinks/summary.h"

#define TALLY_RECENT_COUNT 1024

struct tally {
	struct sink sink;
	struct sink *output;
	struct summary *summary;
	struct map functions; // By a hash of module and name.
	// Samples are first counted by symbol, since that hash is slow.
	struct slot_table leaves;
	struct symbol *recent[TALLY_RECENT_COUNT]; // Those that have some; counted references.
	size_t recent_count;
	uint64_t judged_samples;
};

void tally_init(struct tally *tally, struct sink *output, struct summary *summary);
// For an event with a stack, as it goes into a file.
void tally_add_stack(struct tally *tally, const struct event *event);
// Adds a gap with those times if code that was hot since the last call has no names.
void tally_add_gaps(struct tally *tally, uint64_t from_ns, uint64_t until_ns);
// Does that, and gives the summary its hottest functions.
void tally_finish(struct tally *tally);
void tally_free(struct tally *tally);
