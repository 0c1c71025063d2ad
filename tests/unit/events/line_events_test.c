#include "events/line_events.h"

#include <errno.h>

#include "tests/unit/unit.h"

#define ADDED UINT32_C(0xffffffff)
#define PROLOG UINT32_C(0xfffffffe)
#define EPILOG UINT32_C(0xfffffffd)

static uint32_t il_offset_at(const struct line_map *map, uint32_t native_offset)
{
	const struct line_run *run = line_map_find(map, native_offset);
	return run ? run->il_offset : IL_OFFSET_NONE;
}

// In the order of IL offsets, as the runtime lists them.
static void prologs_epilogs_and_added_code_count_for_their_neighbours(void **state)
{
	const uint32_t offsets[] = { PROLOG, PROLOG, 3, 7, 9,  20, EPILOG, ADDED, ADDED, // IL.
				     0,	     60,     8, 8, 30, 70, 50,	   20,	  30 };
	CLEANUP(line_map_free) struct line_map map = { 0 };
	line_map_from_offsets(&map, (const uint8_t *)offsets, ARRAY_SIZE(offsets) / 2, false);
	const uint32_t expected[][2] = { { 0, 0 },  { 7, 0 },  { 8, 7 },   { 25, 7 },
					 { 30, 9 }, { 59, 9 }, { 60, 20 }, { 500, 20 } };
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++)
		assert_int_equal(il_offset_at(&map, expected[i][0]), expected[i][1]);
}

static void code_that_may_have_been_moved_has_no_il_offset(void **state)
{
	const uint32_t offsets[] = { PROLOG, 3, 9,  20, EPILOG, ADDED, ADDED, // IL.
				     0,	     8, 30, 50, 50,	20,    60 };
	CLEANUP(line_map_free) struct line_map map = { 0 };
	line_map_from_offsets(&map, (const uint8_t *)offsets, ARRAY_SIZE(offsets) / 2, true);
	assert_int_equal(il_offset_at(&map, 19), 3);
	assert_null(line_map_find(&map, 20));
	assert_int_equal(il_offset_at(&map, 59), 20);
	assert_null(line_map_find(&map, 60));
	line_map_from_offsets(&map, (const uint8_t *)offsets, ARRAY_SIZE(offsets) / 2, false);
	assert_int_equal(il_offset_at(&map, 20), 3);
	assert_null(line_map_find(&map, 60));
}

static void a_map_that_the_runtime_has_cut_says_nothing(void **state)
{
	static const uint8_t offsets[7000 * IL_MAP_ENTRY_SIZE];
	CLEANUP(line_map_free) struct line_map map = { 0 };
	line_map_from_offsets(&map, offsets, 7000, false);
	assert_null(line_map_find(&map, 0));
}

static void a_row_gives_back_lines_in_several_files(void **state)
{
	struct line_run runs[] = { { 0, 40, 88, 1, 2, 0 },
				   { 300, 2, 7, 0, 0, 0 },
				   { 301, IL_OFFSET_NONE, 0, 0, 0, 0 } };
	struct line_map map = { runs, ARRAY_SIZE(runs), 0, (char *[]){ "/src/Cart.cs", "Größe.razor" }, 2 };
	CLEANUP(buffer_free) struct buffer packed = { 0 }, row = { 0 };
	line_map_put(&packed, &map);
	method_lines_put(&row, 0x1000, 0x06000002, cursor_over(packed.data, packed.size));
	struct method_lines read;
	for (size_t size = 0; size < row.size; size++)
		assert_int_equal(method_lines_parse(cursor_over(row.data, size), &read), -EBADMSG);
	assert_int_equal(method_lines_parse(cursor_over(row.data, row.size), &read), 0);
	assert_int_equal(read.token, 0x06000002);
	assert_int_equal(read.map.count, ARRAY_SIZE(runs));
	assert_memory_equal(read.map.runs, runs, sizeof(runs));
	assert_string_equal(read.map.files[1], "Größe.razor");
	line_map_free(&read.map);
}

static void what_does_not_fit_in_a_row_has_no_il_offset(void **state)
{
	CLEANUP(line_map_free) struct line_map map = { 0 };
	for (uint32_t i = 0; i < 60000; i++)
		*ARRAY_PUSH(map.runs, map.count, map.capacity) = (struct line_run){ i, .il_offset = i };
	CLEANUP(buffer_free) struct buffer packed = { 0 };
	line_map_put(&packed, &map);
	assert_true(packed.size < 60000);
	assert_int_equal(line_map_parse(cursor_over(packed.data, packed.size), &map), 0);
	assert_int_equal(il_offset_at(&map, 10000), 10000);
	assert_int_equal(il_offset_at(&map, 50000), IL_OFFSET_NONE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(prologs_epilogs_and_added_code_count_for_their_neighbours),
		cmocka_unit_test(code_that_may_have_been_moved_has_no_il_offset),
		cmocka_unit_test(a_map_that_the_runtime_has_cut_says_nothing),
		cmocka_unit_test(a_row_gives_back_lines_in_several_files),
		cmocka_unit_test(what_does_not_fit_in_a_row_has_no_il_offset),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
