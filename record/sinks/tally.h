// The sink that keeps the summary: what was written, how good the stacks are, and where the CPU samples fell.
#pragma once
#include "record/sinks/sink.h"
#include "record/summary.h"

struct tally {
	struct sink sink;
	struct summary *summary;
	struct map functions; // By a hash of module and name.
};

void tally_init(struct tally *tally, struct summary *summary);
// Gives the summary its hottest functions, and a note on hot code that has no names.
void tally_finish(struct tally *tally);
void tally_free(struct tally *tally);
