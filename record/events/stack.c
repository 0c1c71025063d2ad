#include "record/events/stack.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/alloc.h"
#include "base/map.h"

#define CACHE_SLOTS 16384
#define CACHE_BYTES (2 << 20)
#define PIECE_FRAMES 32
#define MAX_PIECES (STACK_MAX_FRAMES / PIECE_FRAMES + 2)

struct stack_cache {
	size_t bytes;
	size_t next_victim;
	struct stack *slots[CACHE_SLOTS];
};

static struct slot_pool stack_slots;

struct stack_cache *stack_cache_create(void)
{
	return xcalloc(1, sizeof(struct stack_cache));
}

void stack_cache_warm(const struct stack_cache *cache)
{
	prefetch_all(cache->slots, sizeof(cache->slots));
}

void stack_cache_destroy(struct stack_cache *cache)
{
	for (size_t i = 0; cache && i < CACHE_SLOTS; i++)
		stack_unref(cache->slots[i]);
	free(cache);
}

void stack_unref(struct stack *stack)
{
	while (stack && !--stack->references) {
		struct stack *callers = stack->callers;
		for (size_t i = 0; stack->named && i < stack->own_count; i++)
			symbol_unref(stack->frames[i].symbol);
		slot_pool_release(&stack_slots, stack->slot);
		free(stack);
		stack = callers;
	}
}

struct slot stack_slot(struct stack *stack)
{
	return slot_ensure(&stack_slots, &stack->slot);
}

size_t stack_hold(struct stack *stack, enum stack_holder holder)
{
	size_t size = 0;
	for (; stack && !stack->holds[holder]++; stack = stack->callers)
		size += stack_size(stack);
	return size;
}

size_t stack_let_go(struct stack *stack, enum stack_holder holder)
{
	size_t size = 0;
	for (; stack && !--stack->holds[holder]; stack = stack->callers)
		size += stack_size(stack);
	return size;
}

static void evict(struct stack_cache *cache, size_t slot)
{
	cache->bytes -= stack_let_go(cache->slots[slot], HOLDER_CACHE);
	stack_unref(TAKE(cache->slots[slot]));
}

// The caller gets a reference, and fills in the addresses.
static struct stack *create(struct stack_cache *cache, uint64_t hash, size_t own_count, struct stack *callers,
			    unsigned flags)
{
	struct stack head = { .references = 2,
			      .count = own_count + (callers ? callers->count : 0),
			      .own_count = own_count,
			      .flags = flags,
			      .hash = hash,
			      .callers = stack_ref(callers) };
	struct stack *stack = xmalloc(stack_size(&head));
	*stack = head;

	cache->bytes += stack_hold(stack, HOLDER_CACHE);
	evict(cache, hash % CACHE_SLOTS);
	while (cache->bytes > CACHE_BYTES)
		evict(cache, cache->next_victim++ % CACHE_SLOTS);
	return cache->slots[hash % CACHE_SLOTS] = stack;
}

// The first frames of a stack, or of its callers.
struct piece {
	uint64_t hash;
	size_t start, end; // Among the stack's addresses.
};

static bool is_stack_of(const struct stack *stack, const struct piece *piece, const uint64_t *addresses, size_t count)
{
	if (!stack || stack->hash != piece->hash || stack->count != count - piece->start ||
	    stack->own_count != piece->end - piece->start)
		return false;
	uint64_t difference = 0;
	for (addresses += piece->start; stack; addresses += stack->own_count, stack = stack->callers)
		for (size_t i = 0; i < stack->own_count; i++)
			difference |= stack->frames[i].address ^ addresses[i];
	return !difference;
}

// Cuts a stack into pieces, the root's first, and returns their number.
static size_t cut(uint64_t owner, const uint64_t *addresses, size_t count, size_t own_count, unsigned flags,
		  struct piece *pieces)
{
	size_t piece_count = 0;
	uint64_t hash = 0;
	for (size_t end = count, start; end; end = start) {
		size_t floor = end > own_count ? own_count : 0;
		bool is_own = own_count < count && !floor;
		start = is_own || end - floor <= PIECE_FRAMES ? floor : end - PIECE_FRAMES;
		hash = hash_pair(hash, XXH3_64bits(addresses + start, (end - start) * sizeof(*addresses)));
		// The owner is added after hashing, so that equal frames in two processes never have equal hashes.
		pieces[piece_count++] = (struct piece){ hash + (owner << 2 | (start ? 0 : flags)), start, end };
	}
	return piece_count;
}

struct stack *stack_cache_get(struct stack_cache *cache, uint64_t process_serial, const uint64_t *addresses,
			      size_t count, size_t own_count, unsigned flags)
{
	struct piece pieces[MAX_PIECES];
	size_t piece_count = cut(process_serial, addresses, count, own_count, flags, pieces), known = piece_count;
	const struct piece *second = piece_count > 1 ? &pieces[piece_count - 2] : NULL;
	if (second && cache->slots[second->hash % CACHE_SLOTS]) // Both misses at once.
		prefetch_all(cache->slots[second->hash % CACHE_SLOTS],
			     stack_size(&(struct stack){ .own_count = second->end - second->start }));
	while (known &&
	       !is_stack_of(cache->slots[pieces[known - 1].hash % CACHE_SLOTS], &pieces[known - 1], addresses, count))
		known--;
	struct stack *stack = known ? stack_ref(cache->slots[pieces[known - 1].hash % CACHE_SLOTS]) : NULL;
	for (const struct piece *piece = pieces + known; piece < pieces + piece_count; piece++) {
		struct stack *callers = stack;
		stack = create(cache, piece->hash, piece->end - piece->start, callers, piece->start ? 0 : flags);
		for (size_t i = 0; i < stack->own_count; i++)
			stack->frames[i].address = addresses[piece->start + i];
		stack_unref(callers);
	}
	return stack;
}

static bool has_symbols(const struct stack *stack, struct symbol *const *symbols)
{
	for (size_t i = 0; i < stack->own_count; i++)
		if (stack->frames[i].symbol != symbols[i])
			return false;
	return true;
}

void stack_cache_name(struct stack_cache *cache, struct stack **stack, struct symbol *const *symbols,
		      struct stack *callers)
{
	struct stack *named = *stack;
	if (named->callers != callers || (named->named && !has_symbols(named, symbols))) {
		named = create(cache, named->hash, named->own_count, callers, named->flags);
		for (size_t i = 0; i < named->own_count; i++)
			named->frames[i].address = (*stack)->frames[i].address;
		stack_unref(*stack);
		*stack = named;
	}
	if (named->named)
		return;
	named->named_count = callers ? callers->named_count : 0;
	for (size_t i = 0; i < named->own_count; i++) {
		named->frames[i].symbol = symbol_ref(symbols[i]);
		named->named_count += symbols[i]->name != NULL;
	}
	named->named = true;
}

static bool is_stale(const struct stack *stack)
{
	for (; stack; stack = stack->callers)
		for (size_t i = 0; stack->named && i < stack->own_count; i++)
			if (stack->frames[i].symbol->stale)
				return true;
	return false;
}

void stack_cache_drop_stale(struct stack_cache *cache)
{
	for (size_t slot = 0; slot < CACHE_SLOTS; slot++)
		if (cache->slots[slot] && is_stale(cache->slots[slot]))
			evict(cache, slot);
}
