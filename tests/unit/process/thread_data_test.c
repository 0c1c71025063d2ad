#include "process/thread_data.h"

#include "tests/unit/unit.h"

#define POINTER UINT64_C(0x7f0000100000)

static void see_root(struct thread_data *data, pid_t tid, uint64_t depth)
{
	thread_data_see(data, tid, POINTER * tid, &(struct unwound){ .root_sp = POINTER * tid - depth });
}

static struct thread_data learnt(void)
{
	struct thread_data data = { 0 };
	see_root(&data, 1, 2048);
	see_root(&data, 1, 2048);
	assert_int_equal(data.size, 0);
	see_root(&data, 2, 2048);
	assert_int_equal(data.size, 2048);
	return data;
}

static void a_truncated_stack_brings_back_whole_copies_until_two_threads_agree_again(void **state)
{
	struct thread_data data = learnt();
	thread_data_see(&data, 3, POINTER, &(struct unwound){ .is_truncated = true });
	see_root(&data, 3, 2048);
	assert_int_equal(data.size, 0);
	see_root(&data, 1, 2048);
	assert_int_equal(data.size, 2048);
}

// Otherwise they would agree again within the round, and no whole copy of that thread's stack would ever be taken.
static void other_threads_cannot_vouch_for_a_truncated_one_until_it_seems_gone(void **state)
{
	struct thread_data data = learnt();
	thread_data_see(&data, 3, POINTER, &(struct unwound){ .is_truncated = true });
	for (int i = 0; i < 5000; i++) {
		see_root(&data, 1 + i % 2, 2048);
		assert_true(i > 4000 || !data.size);
	}
	assert_int_equal(data.size, 2048);
}

static void a_thread_of_another_layout_ends_it_for_good(void **state)
{
	struct thread_data other_size = learnt(), no_rule = learnt();
	see_root(&other_size, 3, 64);
	thread_data_see(&no_rule, 3, POINTER, &(struct unwound){ 0 });
	for (pid_t tid = 1; tid < 4; tid++) {
		see_root(&other_size, tid, 2048);
		see_root(&no_rule, tid, 2048);
	}
	assert_int_equal(other_size.size, 0);
	assert_int_equal(no_rule.size, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_truncated_stack_brings_back_whole_copies_until_two_threads_agree_again),
		cmocka_unit_test(other_threads_cannot_vouch_for_a_truncated_one_until_it_seems_gone),
		cmocka_unit_test(a_thread_of_another_layout_ends_it_for_good),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
