// What a trace that begins in the middle of a recording must be told of the time before it: a flight recorder's dump,
// or a later file of a rotation. A zeroed struct is empty.
#pragma once
#include "record/restate/kept_objects.h"
#include "record/restate/open_blocks.h"
#include "record/restate/open_requests.h"
#include "record/restate/open_states.h"

struct restatement {
	struct open_states states;
	struct open_requests requests;
	struct kept_objects objects;
	struct open_blocks blocks;
};

// For each event before the trace that is to begin.
void restatement_pass(struct restatement *restatement, const struct event *event);
// Writes all that is still open, with the trace's start as its time.
void restatement_write(struct restatement *restatement, struct trace_writer *writer, uint64_t start_ns,
		       const struct gaps *gaps);
void restatement_free(struct restatement *restatement);
