#include "image/arm64_constants.h"

#include "tests/unit/unit.h"

static void addresses_are_built_from_pages_and_lost_at_calls(void **state)
{
	uint64_t words[] = { 0, 0, 0x5cf334 };
	struct arm64_constants constants = { .layout = &(struct elf_layout){ .bytes = (uint8_t *)words,
									     .size = sizeof(words) } };
	assert_int_equal(arm64_constants_step(&constants, 0x1008, 0xf0ffffe1), 0);	  // adrp x1, 0
	assert_int_equal(arm64_constants_step(&constants, 0x100c, 0x91002033), 8);	  // add x19, x1, 8
	assert_int_equal(arm64_constants_step(&constants, 0x1010, 0xf9400661), 0x5cf334); // ldr x1, [x19, 8]
	assert_int_equal(arm64_constants_step(&constants, 0x1014, 0x52800080), 4);	  // mov w0, 4
	arm64_constants_step(&constants, 0x1018, 0xf9000260);				  // str x0, [x19]
	arm64_constants_step(&constants, 0x101c, 0x54000041);				  // b.ne
	assert_int_equal(arm64_constants_get(&constants, 0), 4);
	assert_int_equal(arm64_constants_get(&constants, 1), 0x5cf334);
	arm64_constants_step(&constants, 0x1020, 0x94000010); // bl
	assert_int_equal(arm64_constants_get(&constants, 1), ARM64_UNKNOWN);
	assert_int_equal(arm64_constants_step(&constants, 0x1024, 0xaa1303e1), 8);	       // mov x1, x19
	assert_int_equal(arm64_constants_step(&constants, 0x1028, 0x8b020021), ARM64_UNKNOWN); // add x1, x1, x2
	assert_int_equal(arm64_constants_step(&constants, 0x102c, 0x10ffffe2), 0x1028);	       // adr x2, 0x1028
}

static void an_indirect_call_and_a_load_of_a_pair_overwrite_constants(void **state)
{
	static const uint32_t overwriters[] = { 0xd63f0060, 0xa9410be1 }; // blr x3; ldp x1, x2, [sp, #16]
	for (size_t i = 0; i < ARRAY_SIZE(overwriters); i++) {
		struct arm64_constants constants = { 0 };
		assert_int_equal(arm64_constants_step(&constants, 0, 0x528000a2), 5); // mov w2, #5
		arm64_constants_step(&constants, 4, overwriters[i]);
		assert_int_equal(arm64_constants_get(&constants, 2), ARM64_UNKNOWN);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_indirect_call_and_a_load_of_a_pair_overwrite_constants),
		cmocka_unit_test(addresses_are_built_from_pages_and_lost_at_calls),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
