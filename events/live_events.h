// The recorder's events about sampled objects that outlive collections. docs/trace-file.md describes their fields.
#pragma once
#include "base/buffer.h"
#include "base/cursor.h"
#include "nettrace-format/schema.h"

#define LIVE_OBJECT_EVENT PROVIDER_OWN "/LiveObject"
#define LIVE_CHECK_EVENT PROVIDER_OWN "/LiveCheck"
#define MAX_FREED_IDS 16000 // In one event.

extern const struct event_schema own_live_object, own_live_check;

// An object that has survived its first collection, or that none had examined when the recording ended. The event has
// the thread and the stack of its allocation.
struct live_object_event {
	uint32_t id;	 // Counts from 1 in each process; 0 if no collection has examined it.
	uint64_t age_ns; // Since its allocation.
	uint64_t size;
	uint64_t bytes;		   // What it stands for.
	uint32_t first_collection; // The number of the first one after its allocation, or 0.
	bool is_tick;		   // Sampled by AllocationTick.
	// Of the samples with its stack and type so far: how many a collection has examined, and how many survived
	// that.
	uint32_t examined_count, survived_count;
	struct cursor type_name; // UTF-16.
};

// What a collection found.
struct live_check_event {
	// Counts from 0 in each process. Unless it follows the one before, the fate of all earlier objects is unknown.
	uint32_t sequence;
	uint32_t collection;	// The highest number so far.
	uint64_t since_full_ns; // Since the start of the last full collection to end; 0 if there was none.
	struct cursor freed_ids;
};

void live_object_event_put(struct buffer *out, const struct live_object_event *object);
void live_check_event_put(struct buffer *out, const struct live_check_event *check);
// Both give false if the payload is cut short. *ret points into it.
bool live_object_event_parse(struct cursor payload, struct live_object_event *ret);
bool live_check_event_parse(struct cursor payload, struct live_check_event *ret);
