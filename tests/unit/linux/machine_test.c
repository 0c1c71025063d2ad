#include "tests/unit/unit.h"

#include "linux/cpus.h"
#include "linux/user_reads.h"

static void a_list_of_cpus_may_be_large_and_have_holes(void **state)
{
	CLEANUP(cpu_list_free) struct cpu_list list = { 0 };
	assert_true(cpu_list_parse(&list, "0-2047, 4095\n"));
	assert_int_equal(list.count, 2049);
	assert_false(cpu_list_has(&list, 2048));
	assert_false(cpu_list_parse(&list, "3-1"));
	assert_false(cpu_list_parse(&list, "-1"));
}

static void kernels_that_can_lock_up_are_known(void **state)
{
	assert_true(user_reads_are_safe("5.15.0-91-generic", "#101-Ubuntu SMP"));
	assert_false(user_reads_are_safe("5.19.0-46-generic", "#47-Ubuntu SMP"));
	assert_false(user_reads_are_safe("6.1.25-37.47.amzn2023.x86_64", "#1 SMP"));
	assert_true(user_reads_are_safe("6.1.38-59.109.amzn2023.x86_64", "#1 SMP"));
	assert_false(user_reads_are_safe("6.1.0-9-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1 (2023-05-08)"));
	assert_true(user_reads_are_safe("6.1.0-28-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.119-1 (2024-11-22)"));
	assert_false(user_reads_are_safe("6.2.16", "#1"));
	assert_true(user_reads_are_safe("6.4", "#1"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_list_of_cpus_may_be_large_and_have_holes),
		cmocka_unit_test(kernels_that_can_lock_up_are_known),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
