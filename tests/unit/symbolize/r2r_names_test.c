// Real images are tested end to end; these are the encodings, and input that no compiler emits.
#include "symbolize/r2r_names.h"

#include "symbolize/r2r_entry_points.h"
#include "tests/unit/unit.h"

#define BYTES(text) cursor_over(text, sizeof(text) - 1)

static void sparse_table_marks_only_the_methods_it_holds(void **state)
{
	// Six elements in one block, which holds only element 5, at function 2.
	r2r_entry entries[3] = { 0 };
	r2r_mark_methods(BYTES("\x30\x01\x28\x08"), 0, entries, ARRAY_SIZE(entries));
	assert_memory_equal(entries, ((r2r_entry[]){ 0, 0, 6 }), sizeof(entries));
}

static void instantiation_is_marked_with_its_signature(void **state)
{
	// One bucket with one item: MethodDef 7 over int32, at function 1.
	struct cursor table = BYTES("\x00\x02\x04\xaa\x02\x04\x07\x01\x08\x04");
	r2r_entry entries[2] = { 0 };
	r2r_mark_instantiations(table, entries, ARRAY_SIZE(entries));
	assert_int_equal(entries[1], R2R_ENTRY_INSTANTIATION | 5);
	struct r2r_instantiation found;
	struct cursor signature = cursor_at(table, 5);
	assert_true(r2r_instantiation_parse(&signature, NULL, &found));
	assert_int_equal(found.method.row, 7);
}

static void signature_is_spelled_as_in_method_events(void **state)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	struct cursor c = BYTES("\x30\x01\x03\x01\x1d\x0e\x10\x1e\x00\x0f\x05");
	cli_put_method_signature(&text, NULL, &c);
	assert_string_equal(buffer_string(&text), "instance generic void  (class System.String[],!!0&,unsigned int8*)");
}

static void endless_nesting_is_refused(void **state)
{
	static uint8_t arrays[1 << 20];
	memset(arrays, 0x1d, sizeof(arrays));
	arrays[sizeof(arrays) - 1] = 0x08;
	struct cursor c = cursor_over(arrays, sizeof(arrays));
	cli_skip_type(&c);
	assert_true(c.overrun);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sparse_table_marks_only_the_methods_it_holds),
		cmocka_unit_test(instantiation_is_marked_with_its_signature),
		cmocka_unit_test(signature_is_spelled_as_in_method_events),
		cmocka_unit_test(endless_nesting_is_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
