// Has each file and each new method of the recorded processes searched for the patterns of --calls, numbers the
// functions that match, and hands them to the placer. It is for the recording's thread, and never blocks.
#pragma once
#include "record/calls/placer.h"
#include "record/sources/source.h"

struct call_finder;

struct found_function {
	struct buffer names; // The first fields of its events.
	char *title;
	struct process *process; // A counted reference.
};

// Both are borrowed.
struct call_finder *call_finder_create(const struct source_context *context, struct placer *placer);
void call_finder_destroy(struct call_finder *finder);

void call_finder_see_method(struct call_finder *finder, struct process *process, struct symbol *method);
// In each round. Returns whether all that is known so far has been searched.
bool call_finder_advance(struct call_finder *finder, uint64_t now_ns);
// NULL if there is none of that number.
const struct found_function *call_finder_function(const struct call_finder *finder, uint32_t number);
// Adds a gap for each pattern that has matched nothing so far. An earlier one ends once its pattern has matched.
void call_finder_report_unmatched(struct call_finder *finder, uint64_t now_ns);
