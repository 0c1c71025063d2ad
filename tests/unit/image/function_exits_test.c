#include "image/function_exits.h"

#include "tests/unit/unit.h"

#define BASE 0x1000
#define EXITS_OF(code) function_exits_find(cursor_over(code, sizeof(code) - 1), BASE)

static void returns_come_before_tail_calls(void **state)
{
	// push rbx; je +6; pop rbx; jmp elsewhere; pop rbx; ret
	struct function_exits exits = EXITS_OF("\x53\x74\x06\x5b\xe9\x00\x10\x00\x00\x5b\xc3");
	assert_int_equal(exits.count, 2);
	assert_int_equal(exits.addresses[0], BASE + 10);
	assert_int_equal(exits.addresses[1], BASE + 4);
	assert_false(exits.jumps_to_entry);
}

static void a_jump_with_the_frame_in_place_is_no_exit(void **state)
{
	// push rbx; jmp elsewhere; jmp rax; pop rbx; ret
	assert_int_equal(EXITS_OF("\x53\xe9\x00\x10\x00\x00\xff\xe0\x5b\xc3").count, 1);
}

static void a_switch_is_told_from_a_tail_call_through_a_register(void **state)
{
	assert_int_equal(EXITS_OF("\x48\x01\xd0\xff\xe0").count, 0);	 // add rax, rdx; jmp rax
	assert_int_equal(EXITS_OF("\x48\x01\xd0\x48\xff\xe0").count, 1); // The same with REX.W.
	assert_int_equal(EXITS_OF("\xff\x25\x00\x10\x00\x00").count, 1); // jmp [rip + 0x1000]
}

static void a_loop_at_the_entry_is_noticed(void **state)
{
	assert_true(EXITS_OF("\xff\xcf\x75\xfc\xc3").jumps_to_entry); // dec edi; jne to the start; ret
}

static void bytes_within_an_instruction_are_no_return(void **state)
{
	// mov eax, 0xc3; vpternlogd xmm0, xmm1, xmm3, 0xc3; vpdpbusd zmm0, zmm1, zmm3; ret
	struct function_exits exits =
		EXITS_OF("\xb8\xc3\x00\x00\x00\x62\xf3\x75\x08\x25\xc3\xc3\x62\xf2\x75\x48\x50\xc3\xc3");
	assert_int_equal(exits.count, 1);
	assert_int_equal(exits.addresses[0], BASE + 18);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(returns_come_before_tail_calls),
		cmocka_unit_test(a_jump_with_the_frame_in_place_is_no_exit),
		cmocka_unit_test(a_switch_is_told_from_a_tail_call_through_a_register),
		cmocka_unit_test(a_loop_at_the_entry_is_noticed),
		cmocka_unit_test(bytes_within_an_instruction_are_no_return),
	};
#if defined(__x86_64__)
	return cmocka_run_group_tests(tests, NULL, NULL);
#else
	(void)tests;
	return 0;
#endif
}
