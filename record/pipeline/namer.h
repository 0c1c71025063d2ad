// Gives the frames of a stack their symbols. That happens as its event leaves the merge, in order of time, when the
// runtime has had time to tell what it compiled.
#pragma once
#include "events/gaps.h"
#include "record/events/event.h"

struct namer;

struct namer *namer_create(struct jobs *jobs, struct stack_cache *stacks, struct gaps *gaps);
// Destroy the job pool first.
void namer_destroy(struct namer *namer);

// Lets go of stale symbols, and of the cached stacks that hold them.
void namer_drop_stale(struct namer *namer);

// For what has happened since the last call. until_ns is 0 at the end.
void namer_add_gaps(struct namer *namer, uint64_t until_ns);

// With may_wait it returns false, and leaves the event as it was, while a name that it needs is on its way.
bool namer_name(struct namer *namer, struct event *event, bool may_wait);
// Brings into the CPU's caches what naming two coming events will read, in two steps. Either may be NULL.
void namer_prepare(const struct namer *namer, const struct event *soon, const struct event *next);
