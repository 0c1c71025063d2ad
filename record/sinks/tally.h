// Stands in front of an output and keeps its summary: what it took and refused, how good the stacks are, and where the
// CPU samples fell. A zeroed struct may be freed.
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
};

void tally_init(struct tally *tally, struct sink *output, struct summary *summary);
// Gives the summary its hottest functions, and a note on hot code that has no names.
void tally_finish(struct tally *tally);
void tally_free(struct tally *tally);
