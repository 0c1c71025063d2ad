// A stack, shared by the events of one process that have the same frames.
#pragma once
#include <stddef.h>

#include "record/model/symbol.h"

#define STACK_MAX_FRAMES 8190 // What readers take.

// Frames that stand for a fact. No code can be at these addresses.
#define ADDRESS_TRUNCATED UINT64_C(0x00ff000000001000)
#define ADDRESS_OFF_CPU UINT64_C(0x00ff000000002000)
#define MARKER_MODULE "rec-trace"
#define MARKER_SIZE 2 // The reader in dotnet-trace loses the last byte of each symbol.

static inline bool address_is_marker(uint64_t address)
{
	return address >> 48 == ADDRESS_TRUNCATED >> 48;
}

static inline bool address_is_kernel(uint64_t address)
{
	return address >> 63;
}

enum stack_flags {
	STACK_TRUNCATED = 1 << 0,   // It ends in ADDRESS_TRUNCATED instead of the thread's root.
	STACK_APPROXIMATE = 1 << 1, // It may have skipped a frame.
};

struct stack {
	unsigned references;
	uint16_t count;
	uint8_t flags;
	bool named;
	uint16_t named_count;	  // Of frames that have a name, markers too.
	unsigned uses_in_history; // By the flight recorder's events.
	uint64_t hash;
	uint64_t names_version; // While the process's names are of this version, its symbols hold.
	struct written written;
	struct symbol **symbols; // A counted reference for each frame, once it is named.
	uint64_t addresses[];	 // Leaf first, as in the process.
};

// Remembers recent stacks, so that a repeated one costs no memory here and no bytes in the file.
struct stack_cache;

struct stack_cache *stack_cache_create(void);
void stack_cache_destroy(struct stack_cache *cache);
// Returns a new reference. count must be above 0.
struct stack *stack_cache_get(struct stack_cache *cache, uint64_t process_serial, const uint64_t *addresses,
			      size_t count, unsigned flags);
// Gives the stack these symbols. If it has others, it is left to its other users and *stack becomes a copy.
void stack_cache_name(struct stack_cache *cache, struct stack **stack, struct symbol *const *symbols);
// Drops the stacks that hold a stale symbol. They cannot recur, and would keep the names of dead code in memory.
void stack_cache_drop_stale(struct stack_cache *cache);

void stack_unref(struct stack *stack);

static inline struct stack *stack_ref(struct stack *stack)
{
	if (stack)
		stack->references++;
	return stack;
}

static inline size_t stack_size(const struct stack *stack)
{
	return sizeof(*stack) + stack->count * (sizeof(uint64_t) + sizeof(struct symbol *));
}
