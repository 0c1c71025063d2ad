// Puts the events of all sources in order of time. They are kept in buckets of 17 ms, and a bucket is sorted when its
// turn comes. An event whose bucket has had its turn joins the next one.
#pragma once
#include "record/events/event.h"

struct merge;

struct merge *merge_create(uint64_t start_ns);
// Releases the events that are left.
void merge_destroy(struct merge *merge);

// Copies the head, takes over its references, and returns the event for the caller to fill in its data.
struct event *merge_add(struct merge *merge, const struct event *head);

// The oldest event, provided that its whole bucket lies before that time; else NULL. It stays until merge_pop.
struct event *merge_peek(struct merge *merge, uint64_t before_ns);
// Releases the event that merge_peek gave.
// The event that comes that many after the one that merge_peek gave, or NULL if that is not settled yet.
struct event *merge_ahead(const struct merge *merge, size_t distance);
void merge_pop(struct merge *merge);

// Events before this time can no longer take their proper place.
uint64_t merge_horizon_ns(const struct merge *merge);
// What the events, and the stacks that came with them, take.
size_t merge_bytes(const struct merge *merge);
