// The runtime's structures are built in this process's memory.
#include "dotnet/managed_threads.h"

#include <unistd.h>

#include "base/macros.h"
#include "tests/unit/unit.h"

#define ADDRESS(array) ((uint64_t)(uintptr_t)(array))
#define TYPE_OF_SIZE(size) ADDRESS(((const uint64_t[]){ (uint64_t)(size) << 32 }))
#define INNER_PID 1

struct made_thread {
	uint64_t control_block[2], table[64], block[256], native[256], handle[1], managed[12], context[3];
	uint64_t values[8], activity[12];
};

static struct managed_thread make_thread(struct made_thread *made, uint32_t inner_tid, uint64_t thread_type)
{
	*made = (struct made_thread){ .control_block = { ADDRESS(made->table), ADDRESS(made->table) },
				      .table[6] = ADDRESS(made->block),
				      .block[4] = ADDRESS(made->native),
				      .native = { [3] = 1, [30] = inner_tid, [32] = ADDRESS(made->handle) },
				      .handle = { ADDRESS(made->managed) },
				      .managed = { thread_type, ADDRESS(made->context), [5] = ADDRESS(made->native) },
				      .context[1] = ADDRESS(made->values) };
	return (struct managed_thread){ ADDRESS(made->control_block), 77, getpid(), .inner_pid = INNER_PID,
					.inner_tid = inner_tid };
}

static void the_layout_is_what_all_threads_agree_on(void **state)
{
	(void)state;
	struct made_thread made[2];
	uint64_t type = TYPE_OF_SIZE(72);
	struct managed_thread threads[] = { make_thread(&made[0], 1, type), make_thread(&made[1], 9, type) };
	struct context_layout layout;
	assert_false(context_layout_find(threads, 1, &layout));
	assert_true(context_layout_find(threads, 2, &layout));
	assert_memory_equal(&layout, (&(struct context_layout){ layout.table, 48, 32, 240, 256, 40 }), sizeof(layout));
	made[1].native[30] = 8;
	assert_false(context_layout_find(threads, 2, &layout));
}

static void only_a_value_of_the_threads_own_context_is_its_activity(void **state)
{
	(void)state;
	struct made_thread made;
	struct managed_thread thread = make_thread(&made, 9, TYPE_OF_SIZE(72));
	thread.layout = (struct context_layout){ 8, 48, 32, 240, 256, 40 };
	made.activity[0] = TYPE_OF_SIZE(96);
	made.activity[7] = 0x15;
	made.activity[8] = (uint64_t)((0x15 + 0x599D99AD) ^ INNER_PID) << 32;
	made.values[0] = TYPE_OF_SIZE(48) | 1; // Two pairs, and the collector's mark.
	made.values[4] = ADDRESS(made.activity);
	__u32 id[4];
	assert_true(managed_thread_activity(&thread, id));
	assert_memory_equal(id, ((__u32[]){ 0x15, 0, 0, (0x15 + 0x599D99AD) ^ 77 }), sizeof(id));

	made.values[0] = TYPE_OF_SIZE(32); // The word now belongs to the next object.
	assert_false(managed_thread_activity(&thread, id));
	uint64_t array[12] = { [1] = 5, [11] = ADDRESS(made.activity) };
	made.values[0] = TYPE_OF_SIZE(24);
	made.values[1] = ADDRESS(array);
	assert_true(managed_thread_activity(&thread, id));

	uint64_t *const checked[] = { &made.native[30], &made.managed[5], &made.activity[7] };
	for (size_t i = 0; i < ARRAY_SIZE(checked); i++) {
		++*checked[i];
		assert_false(managed_thread_activity(&thread, id));
		--*checked[i];
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_layout_is_what_all_threads_agree_on),
		cmocka_unit_test(only_a_value_of_the_threads_own_context_is_its_activity),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
