// Pairs the runtime's events into the pauses of its garbage collector: from GC/SuspendEEStart to GC/RestartEEStop.
//
// The runtime is also suspended for other purposes, by its sampler a thousand times a second. The thread that does so
// restarts it too, perhaps after the collector has asked for its own turn. The collector's restart cannot be told by
// its thread, because a background collection ends its pause on another one.
//
// It can also put together each collection. A background one has two pauses, and others run while it is open: one in
// its first pause, which has that from its own start on, and any number in pauses of their own. Only the start and the
// stop carry a number, and the order of the rest differs between runtimes.
#pragma once
#include "events/event_description.h"

#define GC_GENERATIONS 3
// The events that gc_pauses_feed looks at.
#define GC_PAUSE_ROLES (ROLE_BIT(ROLE_SUSPEND_START) | ROLE_BIT(ROLE_GC_START) | ROLE_BIT(ROLE_RESTART_STOP))
// Those that it needs for whole collections.
#define GC_COLLECTION_ROLES (GC_PAUSE_ROLES | ROLE_BIT(ROLE_GC_DETAIL))

// The generations, then the heaps of large and of pinned objects.
#define GC_LARGE_HEAP 3
#define GC_PINNED_HEAP 4
#define GC_HEAP_PARTS 5

enum gc_kind {
	GC_BLOCKING, // Also one that was announced as background, but ended within its first pause.
	GC_BACKGROUND,
	GC_FOREGROUND, // A blocking one while a background one runs.
};

struct gc_collection {
	uint64_t process_key;
	uint32_t number, generation, reason;
	enum gc_kind kind;
	uint64_t start_ns; // Of its first pause, or of its part of that.
	uint64_t end_ns;   // 0 if it did not end within the events.
	uint64_t pause_ns;
	// The part of a background collection's pause between the suspension and a young collection that precedes it.
	uint64_t preparation_ns;
	const void *cause; // From gc_pauses_set_cause, or NULL.
	bool has_sizes;	   // These two are known.
	uint64_t after_bytes[GC_HEAP_PARTS], promoted_bytes;
	uint32_t heap_count; // If it is not 0, the rest is known.
	uint64_t before_bytes;
	uint64_t objects_before_bytes[GC_HEAP_PARTS], objects_after_bytes[GC_HEAP_PARTS]; // Without free space.
};

static inline uint64_t gc_collection_after_bytes(const struct gc_collection *collection)
{
	uint64_t bytes = 0;
	for (size_t i = 0; i < GC_HEAP_PARTS; i++)
		bytes += collection->after_bytes[i];
	return bytes;
}

// A zeroed struct is empty.
struct gc_pauses {
	struct map collectors; // By the process's key.
	// May be NULL. It gets a collection once no more can be said of it, so a background one after those within it.
	void (*visit_collection)(void *context, const struct gc_collection *collection);
	void *context;
};

struct gc_pause {
	uint64_t start_ns, duration_ns;
	// Of the latest collection to start in the pause. One in which none starts belongs to a background collection.
	uint32_t number, generation;
};

// What an event is to the collector.
enum gc_step {
	GC_STEP_NONE,
	GC_STEP_PAUSE_BEGINS, // A pause that is still open has lost its end, and is forgotten.
	GC_STEP_COLLECTION_BEGINS,
	GC_STEP_PAUSE_ENDS,
	GC_STEP_UNSEEN_PAUSE_ENDS, // It began before the first event, or its start was lost.
};

// Takes events in order of time. Fills *ret for GC_STEP_PAUSE_ENDS, and its number and generation for
// GC_STEP_COLLECTION_BEGINS.
enum gc_step gc_pauses_feed(struct gc_pauses *pauses, const struct keyed_event *event, struct gc_pause *ret);
// Gives a value of the caller's to the collections of the process's next pause. Call it for GC/Triggered.
void gc_pauses_set_cause(struct gc_pauses *pauses, uint64_t process_key, const void *cause);
// After the last event: visits the collections that are still open.
void gc_pauses_flush(struct gc_pauses *pauses);
void gc_pauses_forget_process(struct gc_pauses *pauses, uint64_t process_key);
void gc_pauses_free(struct gc_pauses *pauses);

// "blocking", "background" or "foreground".
const char *gc_kind_name(enum gc_kind kind);
// As the runtime names it, "AllocSmall"; or "Unknown".
const char *gc_reason_name(uint32_t reason);
// Whether a call of GC.Collect, or the like, asked for it.
bool gc_reason_is_induced(uint32_t reason);
bool gc_reason_is_large_allocation(uint32_t reason);
