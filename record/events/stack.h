// A stack, shared by the events of one process that have the same frames.
//
// A sample stops at any instruction, while the chain of calls that led there recurs. So a stack may hold only its
// first frames, and share the rest, its callers, with other stacks. The callers are cut into pieces in turn, from the
// root on, so a deep stack that differs from a known one near its leaf costs no more than a shallow one.
#pragma once
#include <stddef.h>

#include "process/symbol.h"

#define STACK_MAX_FRAMES 8190 // What readers take.

// Frames that stand for a fact. No code can be at these addresses.
#define ADDRESS_TRUNCATED UINT64_C(0x00ff000000001000)
#define ADDRESS_OFF_CPU UINT64_C(0x00ff000000002000)
#define MARKER_MODULE "rec-trace"
#define MARKER_SIZE 2 // The reader in dotnet-trace loses the last byte of each symbol.

#define KERNEL_RANGE ((struct range){ UINT64_C(0xffff000000000000), UINT64_MAX })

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

// What keeps stacks in memory under a limit of its own.
enum stack_holder {
	HOLDER_CACHE,
	HOLDER_HISTORY,
	HOLDER_OBJECTS,
	HOLDER_COUNT,
};

struct stack_frame {
	uint64_t address;      // As in the process.
	struct symbol *symbol; // A counted reference, once the stack is named.
};

struct stack {
	unsigned references;
	uint16_t count, own_count; // Of frames, with its callers and without.
	uint16_t named_count;	   // Of those that have a name, markers and callers too.
	uint8_t flags;
	bool named;
	unsigned holds[HOLDER_COUNT];
	struct slot slot;
	uint64_t hash;
	uint64_t names_version;	     // While the process's names are of this version, its symbols hold.
	struct stack *callers;	     // A counted reference, or NULL.
	struct stack_frame frames[]; // Leaf first.
};

// For a loop over the frames, leaf first. It starts as { .stack = stack }, which may be NULL.
struct frame_reader {
	const struct stack *stack;
	size_t index;
};

// NULL after the root.
static inline const struct stack_frame *stack_next_frame(struct frame_reader *reader)
{
	if (reader->stack && reader->index == reader->stack->own_count)
		*reader = (struct frame_reader){ .stack = reader->stack->callers };
	return reader->stack ? &reader->stack->frames[reader->index++] : NULL;
}

// Remembers recent stacks, so that a repeated one costs no memory here and no bytes in the file.
struct stack_cache;

struct stack_cache *stack_cache_create(void);
// Brings its slots into the CPU's caches.
void stack_cache_warm(const struct stack_cache *cache);
void stack_cache_destroy(struct stack_cache *cache);
// Returns a new reference. The frames after the first own_count, at least, become its callers. Both counts must be
// above 0.
struct stack *stack_cache_get(struct stack_cache *cache, uint64_t process_serial, const uint64_t *addresses,
			      size_t count, size_t own_count, unsigned flags);
// Gives the stack these symbols for its own frames, and these callers, which are named and have the addresses of its
// present ones. If that would change it for its other users, *stack becomes a copy.
void stack_cache_name(struct stack_cache *cache, struct stack **stack, struct symbol *const *symbols,
		      struct stack *callers);
// Drops the stacks that hold a stale symbol. They cannot recur, and would keep the names of dead code in memory.
void stack_cache_drop_stale(struct stack_cache *cache);

void stack_unref(struct stack *stack);
// For outputs, which keep what they know of it in tables of their own.
struct slot stack_slot(struct stack *stack);

static inline struct stack *stack_ref(struct stack *stack)
{
	if (stack)
		stack->references++;
	return stack;
}

// As far as its first frame. It may be NULL.
static inline void stack_prefetch(const struct stack *stack)
{
	if (stack) {
		__builtin_prefetch(stack);
		__builtin_prefetch(&stack->frames[0].symbol);
	}
}

// Without its callers.
static inline size_t stack_size(const struct stack *stack)
{
	return sizeof(*stack) + stack->own_count * sizeof(struct stack_frame);
}

// Each returns by how many bytes the holder's stacks grew or shrank; what they share counts once. They take and drop
// no reference. The stack may be NULL.
size_t stack_hold(struct stack *stack, enum stack_holder holder);
size_t stack_let_go(struct stack *stack, enum stack_holder holder);
