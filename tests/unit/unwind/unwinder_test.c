// A made-up address space, in which each 64 KB holds one kind of code, and stacks that are spelled out.
#include "unwind/unwinder.h"

#include "base/macros.h"
#include "tests/unit/unit.h"

#define SP UINT64_C(0x7000000)
#define AT(index) (SP + 8 * (uint64_t)(index))

enum {
	RULED = 0x10010, // Its frame is two words, and the return address is the second.
	ROOT = 0x20010,
	BARE = 0x30010,	   // A file without rules.
	CHAINED = 0x40010, // Generated code that keeps frame pointers.
	SLOW = 0x50010,
	LIBC = 0x60010,
	NOWHERE = 0x90010,
};

static struct code_rule find_code(void *context, uint64_t address, const struct frame *frame)
{
	switch ((address & ~UINT64_C(0xffff)) | 0x10) {
	case RULED:
		return (struct code_rule){ .kind = CODE_FILE,
					   .rule = { .kind = RULE_OFFSET,
						     .cfa_register = REG_SP,
						     .cfa_offset = 16,
						     .return_address = { SAVED_AT_CFA, -8 } } };
	case ROOT:
		return (struct code_rule){ .kind = CODE_FILE, .rule.kind = RULE_OUTERMOST };
	case BARE:
		return (struct code_rule){ .kind = CODE_FILE };
	case CHAINED:
		return (struct code_rule){ .kind = CODE_GENERATED, .keeps_frame_pointer = true };
	case SLOW:
		return (struct code_rule){ .kind = frame ? CODE_NOT_YET : CODE_FILE };
	case LIBC:
		return (struct code_rule){ .kind = CODE_FILE, .is_libc = !frame };
	default:
		return (struct code_rule){ .kind = CODE_NONE };
	}
}

static const struct code_source source = { .find_code = find_code };

static struct capture capture_of(uint64_t ip, uint64_t fp, const uint64_t *words, size_t count)
{
	struct capture capture = {
		.has_registers = true, .ip = ip, .stack = words, .stack_size = 8 * count, .stack_complete = true
	};
	capture.registers[REG_SP] = SP;
	capture.registers[REG_FP] = fp;
	return capture;
}

#define WORDS(...) (const uint64_t[]){ __VA_ARGS__ }, ARRAY_SIZE(((const uint64_t[]){ __VA_ARGS__ }))

static struct unwound assert_frames(const struct capture *capture, const uint64_t *expected, size_t count)
{
	static uint64_t addresses[5];
	struct unwound unwound = { .addresses = addresses, .capacity = ARRAY_SIZE(addresses) };
	assert_true(unwind(capture, &source, &unwound));
	assert_int_equal(unwound.count, count);
	assert_memory_equal(addresses, expected, count * sizeof(*expected));
	return unwound;
}

static void rules_lead_from_the_kernels_frames_to_the_root(void **state)
{
	struct capture capture = capture_of(RULED, 0, WORDS(0, RULED + 5, 0, ROOT));
	capture.kernel_frames = (const uint64_t[]){ 0xffffffff81000010, 0xffffffff81000020 };
	capture.kernel_frame_count = 2;
	struct unwound unwound =
		assert_frames(&capture, WORDS(0xffffffff81000010, 0xffffffff8100001f, RULED, RULED + 4, ROOT - 1));
	assert_int_equal(unwound.leaf_count, 3);
	assert_false(unwound.is_truncated || unwound.is_approximate || unwound.has_generated_code);
}

static void it_stops_at_an_answer_that_is_not_there_yet(void **state)
{
	struct capture capture = capture_of(RULED, 0, WORDS(0, SLOW, 0, ROOT));
	uint64_t addresses[4];
	assert_false(unwind(&capture, &source, &(struct unwound){ .addresses = addresses, .capacity = 4 }));
}

static void a_return_address_outside_code_is_never_a_frame(void **state)
{
	struct capture capture = capture_of(RULED, 0, WORDS(0, NOWHERE, 0, 0));
	assert_false(assert_frames(&capture, WORDS(RULED)).is_truncated);
	capture = capture_of(RULED, 0, WORDS(0, NOWHERE, 0, SLOW));
	assert_true(assert_frames(&capture, WORDS(RULED)).is_truncated);
}

static void a_copy_that_ends_early_is_truncated(void **state)
{
	struct capture capture = capture_of(RULED, 0, WORDS(0, RULED));
	capture.stack_complete = false;
	assert_true(assert_frames(&capture, WORDS(RULED, RULED - 1)).is_truncated);
}

static void zeros_in_place_of_unread_pages_prove_no_root(void **state)
{
	struct capture capture = capture_of(RULED, 0, WORDS(0, RULED, 0, 0, 0, 0));
	capture.unread_end = 32;
	assert_true(assert_frames(&capture, WORDS(RULED, RULED - 1)).is_truncated);
	capture.unread_end = 8; // The walk has passed over this page.
	assert_false(assert_frames(&capture, WORDS(RULED, RULED - 1)).is_truncated);
}

static void a_lone_frame_outside_known_code_is_truncated(void **state)
{
	struct capture capture = capture_of(NOWHERE, 0, WORDS(0, NOWHERE));
	assert_true(assert_frames(&capture, WORDS(NOWHERE)).is_truncated);
	capture = capture_of(NOWHERE, AT(0), WORDS(0, NOWHERE));
	assert_true(assert_frames(&capture, WORDS(NOWHERE)).is_truncated);
}

static void a_stack_deeper_than_the_room_is_truncated(void **state)
{
	struct capture capture = capture_of(RULED, 0, WORDS(0, RULED, 0, RULED, 0, RULED, 0, RULED, 0, ROOT));
	assert_true(assert_frames(&capture, WORDS(RULED, RULED - 1, RULED - 1, RULED - 1, RULED - 1)).is_truncated);
}

static void the_frame_pointer_is_exact_only_in_a_caller_that_is_known_to_keep_it(void **state)
{
	struct capture capture = capture_of(RULED, AT(2), WORDS(0, CHAINED, 0, ROOT));
	struct unwound unwound = assert_frames(&capture, WORDS(RULED, CHAINED - 1, ROOT - 1));
	assert_true(unwound.has_generated_code && !unwound.is_approximate && !unwound.is_truncated);

	capture = capture_of(RULED, AT(2), WORDS(0, BARE, 0, ROOT));
	assert_true(assert_frames(&capture, WORDS(RULED, BARE - 1, ROOT - 1)).is_approximate);
	capture = capture_of(CHAINED, AT(0), WORDS(0, ROOT));
	assert_true(assert_frames(&capture, WORDS(CHAINED, ROOT - 1)).is_approximate);
}

static void the_kernels_chain_goes_on_where_the_copy_ends_and_is_whole_in_libc(void **state)
{
	struct capture capture = capture_of(BARE, AT(100), WORDS(0));
	capture.stack_complete = false;
	capture.chain = (const uint64_t[]){ BARE, CHAINED, LIBC };
	capture.chain_count = 3;
	struct unwound unwound = assert_frames(&capture, WORDS(BARE, CHAINED - 1, LIBC - 1));
	assert_true(unwound.is_approximate && !unwound.is_truncated);
	capture.chain_count = 2;
	assert_true(assert_frames(&capture, WORDS(BARE, CHAINED - 1)).is_truncated);
}

static void a_stack_that_a_runtime_walked_is_taken_as_it_is(void **state)
{
	struct capture capture = { .chain = (const uint64_t[]){ NOWHERE, SLOW }, .chain_count = 2, .chain_cut = true };
	assert_true(assert_frames(&capture, WORDS(NOWHERE - 1, SLOW - 1)).is_truncated);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rules_lead_from_the_kernels_frames_to_the_root),
		cmocka_unit_test(it_stops_at_an_answer_that_is_not_there_yet),
		cmocka_unit_test(a_return_address_outside_code_is_never_a_frame),
		cmocka_unit_test(a_copy_that_ends_early_is_truncated),
		cmocka_unit_test(zeros_in_place_of_unread_pages_prove_no_root),
		cmocka_unit_test(a_lone_frame_outside_known_code_is_truncated),
		cmocka_unit_test(a_stack_deeper_than_the_room_is_truncated),
		cmocka_unit_test(the_frame_pointer_is_exact_only_in_a_caller_that_is_known_to_keep_it),
		cmocka_unit_test(the_kernels_chain_goes_on_where_the_copy_ends_and_is_whole_in_libc),
		cmocka_unit_test(a_stack_that_a_runtime_walked_is_taken_as_it_is),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
