#include "image/machine_code.h"

#include "tests/unit/unit.h"

#define PROBE_OFFSET(bytes) machine_code_probe_offset(cursor_over(bytes, sizeof(bytes) - 1))

static void a_probe_moves_to_an_emulated_instruction_unless_an_argument_or_the_stack_changes_first(void **state)
{
#if defined(__x86_64__)
	assert_int_equal(PROBE_OFFSET("\x41\x54\x55"), 0);			   // push r12; push rbp
	assert_int_equal(PROBE_OFFSET("\xf3\x0f\x1e\xfa\x41\x54"), 4);		   // endbr64; push r12
	assert_int_equal(PROBE_OFFSET("\x48\x85\xff\x74\x10"), 3);		   // test rdi, rdi; je
	assert_int_equal(PROBE_OFFSET("\x41\x89\xca\x48\x85\xff\x75\x10"), 6);	   // mov r10d, ecx; test; jne
	assert_int_equal(PROBE_OFFSET("\x48\x89\xf7\x55"), 0);			   // mov rdi, rsi; push rbp
	assert_int_equal(PROBE_OFFSET("\x48\x83\xec\x18\x74\x10"), 0);		   // sub rsp, 24; je
	assert_int_equal(PROBE_OFFSET("\x48\x85\xff\xe8\x00\x00\x00\x00"), 0);	   // test; call
	assert_int_equal(PROBE_OFFSET("\xb8\x0b\x00\x00\x00\x0f\x05\x74\x10"), 0); // mov eax, 11; syscall; je
#endif
	assert_int_equal(PROBE_OFFSET("\x48\x85\xff"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			a_probe_moves_to_an_emulated_instruction_unless_an_argument_or_the_stack_changes_first),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
