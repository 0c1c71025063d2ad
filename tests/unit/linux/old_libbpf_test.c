#include "linux/old_libbpf.h"

#include "tests/unit/unit.h"

#define HEADER(type_words) 0x1eb9f, 24, 0, 4 * (type_words), 4 * (type_words), 0
#define INFO(kind, count) ((uint32_t)(kind) << 24 | (count))
#define FLAG 0x80000000

static bool downgrade(uint32_t *words, size_t count)
{
	return btf_downgrade(&(struct buffer){ .data = (uint8_t *)words, .size = count * sizeof(*words) });
}

static void newer_kinds_become_older_ones_in_their_places(void **state)
{
	// clang-format off
	uint32_t words[] = { HEADER(26),
		1, INFO(1, 0), 4, 32,				// int
		2, INFO(19, 2) | FLAG, 8, 3, 1, 2, 4, 5, 6,	// A signed enum of 64 bits.
		5, INFO(17, 0), 1, -1,				// The tag of a declaration.
		6, INFO(18, 0), 1,				// The tag of a type.
		7, INFO(4, 1), 4, 8, 1, 0 };			// A struct.
	const uint32_t expected[] = { HEADER(26),
		1, INFO(1, 0), 4, 32,
		2, INFO(5, 2), 8, 0, 0, 0, 0, 0, 0,
		5, INFO(14, 0), 1, 0,
		6, INFO(10, 0), 1,
		7, INFO(4, 1), 4, 8, 1, 0 };
	// clang-format on
	assert_true(downgrade(words, ARRAY_SIZE(words)));
	assert_memory_equal(words, expected, sizeof(expected));
}

static void what_is_cut_short_or_newer_still_is_refused(void **state)
{
	assert_false(downgrade((uint32_t[]){ HEADER(0) }, 5));
	assert_false(downgrade((uint32_t[]){ HEADER(4), 1, INFO(2, 0), 0 }, 9));
	assert_false(downgrade((uint32_t[]){ HEADER(3), 1, INFO(19, 1), 8 }, 9));
	assert_false(downgrade((uint32_t[]){ HEADER(3), 1, INFO(20, 0), 0 }, 9));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(newer_kinds_become_older_ones_in_their_places),
		cmocka_unit_test(what_is_cut_short_or_newer_still_is_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
