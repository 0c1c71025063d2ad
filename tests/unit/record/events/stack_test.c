#include "tests/unit/unit.h"

#include "record/events/stack.h"

static void cache_named_stack(struct stack_cache *cache, struct symbol *leaf, struct symbol *root)
{
	uint64_t addresses[] = { leaf->range.start, root->range.start };
	struct stack *stack = stack_cache_get(cache, 1, addresses, 2, 0);
	stack_cache_name(cache, &stack, (struct symbol *[]){ leaf, root });
	stack_unref(stack);
}

static void only_the_stacks_of_stale_code_are_dropped(void **state)
{
	struct stack_cache *cache = stack_cache_create();
	struct symbol *leaf = symbol_create_alone((struct range){ 0x1000, 0x1100 }, "leaf", "app");
	struct symbol *live = symbol_create_alone((struct range){ 0x2000, 0x2100 }, "live", "app");
	struct symbol *dead = symbol_create_alone((struct range){ 0x3000, 0x3100 }, "dead", "app");
	cache_named_stack(cache, leaf, live);
	cache_named_stack(cache, leaf, dead);

	dead->stale = true;
	stack_cache_drop_stale(cache);
	assert_int_equal(dead->references, 1);
	assert_int_equal(live->references, 2);
	assert_int_equal(leaf->references, 2);

	stack_cache_destroy(cache);
	symbol_unref(leaf);
	symbol_unref(live);
	symbol_unref(dead);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_stacks_of_stale_code_are_dropped),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
