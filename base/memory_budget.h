// How much memory each part of the recorder may take. Memory belongs to the whole process, so this state does too.
//
// The shares have their full sizes until memory_budget_divide cuts them. record/setup/memory_watch.c alone calls that,
// and again whenever the room under the cgroup's limit changes. So ask for a share each time, and do not keep it. Every
// function may be called on any thread.
#pragma once
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum memory_use {
	MEMORY_DOTNET_QUEUE,
	MEMORY_MERGE,
	MEMORY_WAITING_STACKS, // Copies that wait for a file's unwind tables.
	MEMORY_HELD_STACKS,    // Copies of blocked threads' stacks.
	MEMORY_BACKLOG,	       // What the writer of a plain recording has yet to write.
	MEMORY_DUMP_BACKLOG,
	MEMORY_LIVE,
	MEMORY_STREAM,	 // The definitions in one runtime's stream.
	MEMORY_MAPPINGS, // Of all processes, which are kept for some seconds after their end.
	MEMORY_GENERATED_NAMES,
	MEMORY_IL_MAPS,	     // Of one process.
	MEMORY_LINES,	     // PDBs, and the lines that were taken from them.
	MEMORY_PAGE_CACHE,   // Written, but not yet on the disk.
	MEMORY_RING,	     // The flight recorder's.
	MEMORY_DUMPING_RING, // The same while a slow dump keeps it from letting go of old events.
	MEMORY_USE_COUNT,
};

struct memory_plan {
	size_t steady; // Divided among the uses that keep what they take.
	size_t queues; // Divided among those that empty again. Full, they take about half of it.
	size_t ring;
	size_t table_ceiling; // No large table is read that would take the process's memory past this.
};

extern _Atomic size_t memory_shares[MEMORY_USE_COUNT];

static inline size_t memory_share(enum memory_use use)
{
	return atomic_load_explicit(&memory_shares[use], memory_order_relaxed);
}

void memory_budget_divide(const struct memory_plan *plan);
// Gives every share its full size again.
void memory_budget_lift(void);
// Whether the share is smaller than it would be without a limit.
bool memory_share_is_cut(enum memory_use use);

// Call this where something is dropped because the share is full. Returns whether the limit is to blame.
bool memory_share_ran_out(enum memory_use use);

// Whether the share holds that much. If not, it has run out.
static inline bool memory_share_holds(enum memory_use use, size_t size)
{
	if (size <= memory_share(use))
		return true;
	memory_share_ran_out(use);
	return false;
}

// Returns a bit for each use whose cut share ran out since the last call.
unsigned memory_take_shortfalls(void);

// The flight recorder's ring gets what the rest of the process leaves, so it tells how much of the process it is.
void memory_set_ring_size(size_t size);
size_t memory_ring_size(void);
// The process's anonymous memory, as the kernel charges it: with the allocator's overhead and holes.
size_t memory_resident_size(void);

// For the tables of files, whose sizes nobody can plan for. Whether a table may grow by that much.
bool memory_has_room_for_table(size_t size);
// Memory for free(), or NULL if there is no room for it and for as much again that is made from it.
void *memory_allocate_table(size_t size);
// Whether one of those two has refused the calling thread since it last asked.
bool memory_take_table_refusal(void);
