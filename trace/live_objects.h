// The sampled objects of --profile leaks, each with its chance of being alive at the trace's end.
//
// A collection examines only some objects, so the chance of the others is estimated from earlier objects of the same
// line and type: by how many of those survived their first collection, and by the age at which full collections found
// them dead. Without such evidence, an object that has survived counts as alive, and one that was never examined not.
#pragma once
#include "trace/scan.h"

enum object_fate {
	FATE_UNEXAMINED,
	FATE_SURVIVED,
	FATE_FREED,
	FATE_FREED_BY_FULL,
	FATE_FORGOTTEN, // Events were lost after it had survived.
};

struct live_object {
	int64_t allocated_ns; // Before 0 if a dump or a rotated file restates it.
	int64_t freed_ns;
	uint64_t size, bytes; // Its own, and what it stands for.
	const struct trace_thread *thread;
	const struct trace_stack *stack; // Of the detail that was asked for; may be NULL.
	const struct trace_frame *place; // The innermost line of the app, or else the leaf; may be NULL.
	const char *type;		 // Or NULL.
	uint32_t first_collection, epoch;
	float chance; // Negative if nothing tells.
	enum object_fate fate;
	bool is_in_scope, is_tick;
};

struct live_process {
	bool has_checks, has_full;
	bool ends_full; // The last check is that of a full collection.
	uint32_t epoch, sequence, collection;
	int64_t first_check_ns, last_check_ns; // Since events were last lost.
	int64_t full_ns;		       // The start of the last full collection.
};

struct live_objects {
	struct live_object *items; // After the scan: by process, place, type and time.
	size_t count, capacity;
	struct live_process *processes; // By index.

	struct trace *trace;
	const struct trace_scope *scope;
	enum stack_detail detail;
	bool *types;
	struct map numbers; // An item's index plus 1.
	struct buffer text;
};

// Fails for a scope of requests or activities: the trace does not say for which of them an object was allocated.
MUST_CHECK int live_objects_check_scope(const struct trace_scope *scope, struct error *err);
// Fills in a listener whose context is `objects`, or a struct that begins with it. The scope selects objects by their
// allocation. Its `end` is live_objects_estimate.
void live_objects_listen(struct live_objects *objects, struct trace *trace, const struct trace_scope *scope,
			 enum stack_detail detail, struct trace_listener *listener);
void live_objects_estimate(void *live_objects);
void live_objects_free(struct live_objects *objects);

// The bytes that it is estimated to keep alive.
static inline uint64_t live_object_weight(const struct live_object *object)
{
	return object->chance > 0 ? (uint64_t)((double)object->bytes * object->chance) : 0;
}

// What the sampling adds to the variance of a sum of such weights.
static inline double live_object_variance(const struct live_object *object)
{
	double weight = live_object_weight(object);
	return object->bytes > object->size ? weight * weight * (1 - (double)object->size / object->bytes) : 0;
}

// How many collections have run since its allocation.
uint32_t live_object_age(const struct live_objects *objects, const struct live_object *object);
// Whether it has survived a full collection.
bool live_object_is_confirmed(const struct live_objects *objects, const struct live_object *object);
