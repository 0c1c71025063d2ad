#include "record/events/stack.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/alloc.h"

#define CACHE_SLOTS 16384
#define CACHE_BYTES (6 << 20)

struct stack_cache {
	size_t bytes;
	size_t next_victim;
	struct stack *slots[CACHE_SLOTS];
};

struct stack_cache *stack_cache_create(void)
{
	return xcalloc(1, sizeof(struct stack_cache));
}

void stack_cache_destroy(struct stack_cache *cache)
{
	for (size_t i = 0; cache && i < CACHE_SLOTS; i++)
		stack_unref(cache->slots[i]);
	free(cache);
}

void stack_unref(struct stack *stack)
{
	if (!stack || --stack->references)
		return;
	for (size_t i = 0; stack->named && i < stack->count; i++)
		symbol_unref(stack->symbols[i]);
	free(stack);
}

static void evict(struct stack_cache *cache, size_t slot)
{
	if (cache->slots[slot])
		cache->bytes -= stack_size(cache->slots[slot]);
	stack_unref(TAKE(cache->slots[slot]));
}

static struct stack *create(struct stack_cache *cache, uint64_t hash, const uint64_t *addresses, size_t count,
			    unsigned flags)
{
	struct stack head = { .references = 2, .count = count, .flags = flags, .hash = hash };
	struct stack *stack = xmalloc(stack_size(&head));
	*stack = head;
	stack->symbols = mempcpy(stack->addresses, addresses, count * sizeof(*addresses));

	evict(cache, hash % CACHE_SLOTS);
	cache->bytes += stack_size(stack);
	while (cache->bytes > CACHE_BYTES)
		evict(cache, cache->next_victim++ % CACHE_SLOTS);
	return cache->slots[hash % CACHE_SLOTS] = stack;
}

struct stack *stack_cache_get(struct stack_cache *cache, uint64_t process_serial, const uint64_t *addresses,
			      size_t count, unsigned flags)
{
	// Added after hashing, so that equal frames in two processes can never have equal hashes.
	uint64_t hash = XXH3_64bits(addresses, count * sizeof(*addresses)) + (process_serial << 2 | flags);
	struct stack *stack = cache->slots[hash % CACHE_SLOTS];
	if (stack && stack->hash == hash && stack->count == count &&
	    memcmp(stack->addresses, addresses, count * sizeof(*addresses)) == 0)
		return stack_ref(stack);
	return create(cache, hash, addresses, count, flags);
}

void stack_cache_name(struct stack_cache *cache, struct stack **stack, struct symbol *const *symbols)
{
	struct stack *named = *stack;
	if (named->named) {
		if (memcmp(named->symbols, symbols, named->count * sizeof(*symbols)) == 0)
			return;
		named = create(cache, named->hash, named->addresses, named->count, named->flags);
		stack_unref(*stack);
		*stack = named;
	}
	for (size_t i = 0; i < named->count; i++) {
		named->symbols[i] = symbol_ref(symbols[i]);
		named->named_count += symbols[i]->name != NULL;
	}
	named->named = true;
}

static bool is_stale(const struct stack *stack)
{
	for (size_t i = 0; stack->named && i < stack->count; i++)
		if (stack->symbols[i]->stale)
			return true;
	return false;
}

void stack_cache_drop_stale(struct stack_cache *cache)
{
	for (size_t slot = 0; slot < CACHE_SLOTS; slot++)
		if (cache->slots[slot] && is_stale(cache->slots[slot]))
			evict(cache, slot);
}
