#include "record/events/stack.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/alloc.h"
#include "base/map.h"

#define CACHE_SLOTS 16384
#define CACHE_BYTES (2 << 20)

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

static bool has_addresses(const struct stack *stack, const uint64_t *addresses, size_t count)
{
	if (stack->own_count != count)
		return false;
	uint64_t difference = 0;
	for (size_t i = 0; i < count; i++)
		difference |= stack->frames[i].address ^ addresses[i];
	return !difference;
}

static struct stack *get(struct stack_cache *cache, uint64_t hash, const uint64_t *addresses, size_t count,
			 struct stack *callers, unsigned flags)
{
	struct stack *stack = cache->slots[hash % CACHE_SLOTS];
	if (stack && stack->hash == hash && stack->callers == callers && has_addresses(stack, addresses, count))
		return stack_ref(stack);
	stack = create(cache, hash, count, callers, flags);
	for (size_t i = 0; i < count; i++)
		stack->frames[i].address = addresses[i];
	return stack;
}

// The owner is added after hashing, so that equal frames in two processes can never have equal hashes.
static uint64_t hash_frames(uint64_t seed, const uint64_t *addresses, size_t count, uint64_t owner)
{
	return hash_pair(seed, XXH3_64bits(addresses, count * sizeof(*addresses))) + owner;
}

struct stack *stack_cache_get(struct stack_cache *cache, uint64_t process_serial, const uint64_t *addresses,
			      size_t count, size_t own_count, unsigned flags)
{
	uint64_t owner = process_serial << 2;
	if (own_count >= count)
		return get(cache, hash_frames(0, addresses, count, owner | flags), addresses, count, NULL, flags);

	uint64_t callers_hash = hash_frames(0, addresses + own_count, count - own_count, owner);
	uint64_t hash = hash_frames(callers_hash, addresses, own_count, flags);
	__builtin_prefetch(&cache->slots[hash % CACHE_SLOTS]);
	struct stack *callers = get(cache, callers_hash, addresses + own_count, count - own_count, NULL, 0);
	struct stack *stack = get(cache, hash, addresses, own_count, callers, flags);
	stack_unref(callers);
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
	for (size_t i = 0; stack->named && i < stack->count; i++)
		if (stack_frame(stack, i)->symbol->stale)
			return true;
	return false;
}

void stack_cache_drop_stale(struct stack_cache *cache)
{
	for (size_t slot = 0; slot < CACHE_SLOTS; slot++)
		if (cache->slots[slot] && is_stale(cache->slots[slot]))
			evict(cache, slot);
}
