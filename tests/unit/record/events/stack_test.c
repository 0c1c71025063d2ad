#include "tests/unit/unit.h"

#include "record/events/stack.h"
#include "tests/unit/record/events/stack_frame.h"

static void cache_named_stack(struct stack_cache *cache, struct symbol *leaf, struct symbol *root)
{
	uint64_t addresses[] = { leaf->range.start, root->range.start };
	struct stack *stack = stack_cache_get(cache, 1, addresses, 2, 2, 0);
	stack_cache_name(cache, &stack, (struct symbol *[]){ leaf, root }, NULL);
	stack_unref(stack);
}

static struct stack *sampled_at(struct stack_cache *cache, uint64_t process_serial, uint64_t leaf)
{
	return stack_cache_get(cache, process_serial, (uint64_t[]){ leaf, 0x2000, 0x3000 }, 3, 1, 0);
}

// As the namer does it: the callers first.
static void name(struct stack_cache *cache, struct stack **stack, struct symbol *const symbols[3])
{
	struct stack *callers = stack_ref((*stack)->callers);
	stack_cache_name(cache, &callers, symbols + 1, NULL);
	stack_cache_name(cache, stack, symbols, callers);
	stack_unref(callers);
}

static void stacks_of_one_process_share_their_callers(void **state)
{
	struct stack_cache *cache = stack_cache_create();
	struct stack *stacks[] = { sampled_at(cache, 1, 0x1000), sampled_at(cache, 1, 0x1004),
				   sampled_at(cache, 1, 0x1000), sampled_at(cache, 2, 0x1000) };
	assert_ptr_equal(stacks[0], stacks[2]);
	assert_ptr_not_equal(stacks[0], stacks[1]);
	assert_ptr_equal(stacks[0]->callers, stacks[1]->callers);
	assert_ptr_not_equal(stacks[0]->callers, stacks[3]->callers);
	assert_int_equal(stacks[1]->count, 3);
	assert_int_equal(stack_frame(stacks[1], 0)->address, 0x1004);
	assert_int_equal(stack_frame(stacks[1], 1)->address, 0x2000);
	assert_int_equal(stack_frame(stacks[1], 2)->address, 0x3000);

	size_t own = stack_size(stacks[0]), shared = stack_size(stacks[0]->callers);
	assert_int_equal(stack_hold(stacks[0], HOLDER_HISTORY), own + shared);
	assert_int_equal(stack_hold(stacks[1], HOLDER_HISTORY), own);
	assert_int_equal(stack_let_go(stacks[0], HOLDER_HISTORY), own);
	assert_int_equal(stack_let_go(stacks[1], HOLDER_HISTORY), own + shared);

	for (size_t i = 0; i < ARRAY_SIZE(stacks); i++)
		stack_unref(stacks[i]);
	stack_cache_destroy(cache);
}

static void deep_stacks_share_all_but_the_frames_near_their_leaves(void **state)
{
	static uint64_t addresses[STACK_MAX_FRAMES];
	struct stack_cache *cache = stack_cache_create();
	for (size_t i = 0; i < STACK_MAX_FRAMES; i++)
		addresses[i] = 0x1000 + i % 7;
	struct stack *deepest = stack_cache_get(cache, 1, addresses, STACK_MAX_FRAMES, 1, 0);
	stack_hold(deepest, HOLDER_HISTORY);
	for (size_t skipped = 1; skipped < 100; skipped++) {
		size_t count = STACK_MAX_FRAMES - skipped, own_count = skipped % 3 ? skipped % 5 + 1 : SIZE_MAX;
		struct stack *stack = stack_cache_get(cache, 1, addresses + skipped, count, own_count, STACK_TRUNCATED);
		assert_int_equal(stack->count, count);
		assert_int_equal(stack->flags, STACK_TRUNCATED);
		for (size_t i = 0; i < count; i += 1 + i / 50)
			assert_int_equal(stack_frame(stack, i)->address, addresses[skipped + i]);
		assert_in_range(stack_hold(stack, HOLDER_HISTORY), 1, stack_size(&(struct stack){ .own_count = 1000 }));
		stack_let_go(stack, HOLDER_HISTORY);
		stack_unref(stack);
	}
	stack_unref(deepest);
	stack_cache_destroy(cache);
}

static void new_code_among_the_callers_leaves_older_stacks_their_names(void **state)
{
	struct stack_cache *cache = stack_cache_create();
	struct symbol *leaf = symbol_create_alone((struct range){ 0x1000, 0x1100 }, "leaf", "app");
	struct symbol *first = symbol_create_alone((struct range){ 0x2000, 0x2100 }, "first", "app");
	struct symbol *second = symbol_create_alone((struct range){ 0x2000, 0x2100 }, NULL, "app");
	struct symbol *root = symbol_create_alone((struct range){ 0x3000, 0x3100 }, "root", "app");
	struct stack *older = sampled_at(cache, 1, 0x1000), *newer = sampled_at(cache, 1, 0x1000);
	name(cache, &older, (struct symbol *[]){ leaf, first, root });
	name(cache, &newer, (struct symbol *[]){ leaf, second, root });
	assert_ptr_equal(stack_frame(older, 1)->symbol, first);
	assert_ptr_equal(stack_frame(newer, 1)->symbol, second);
	assert_int_equal(older->named_count, 3);
	assert_int_equal(newer->named_count, 2);

	stack_unref(older);
	stack_unref(newer);
	stack_cache_destroy(cache);
	assert_int_equal(first->references + second->references + leaf->references + root->references, 4);
	symbol_unref(leaf);
	symbol_unref(first);
	symbol_unref(second);
	symbol_unref(root);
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
		cmocka_unit_test(stacks_of_one_process_share_their_callers),
		cmocka_unit_test(deep_stacks_share_all_but_the_frames_near_their_leaves),
		cmocka_unit_test(new_code_among_the_callers_leaves_older_stacks_their_names),
		cmocka_unit_test(only_the_stacks_of_stale_code_are_dropped),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
