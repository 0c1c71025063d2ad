#include "tests/unit/unit.h"

#include "base/alloc.h"
#include "base/time_units.h"
#include "linux/cpus.h"
#include "linux/kernel_version.h"
#include "linux/sample_rate.h"

static void a_list_of_cpus_may_be_large_and_have_holes(void **state)
{
	CLEANUP(cpu_list_free) struct cpu_list list = { 0 };
	assert_true(cpu_list_parse(&list, "0-2047, 4095\n"));
	assert_int_equal(list.count, 2049);
	assert_false(cpu_list_has(&list, 2048));
	CLEANUP(freep) char *text = cpu_list_format(&list);
	assert_string_equal(text, "0-2047,4095");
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
	assert_false(task_storage_is_safe("6.1.0-28-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.119-1 (2024-11-22)"));
	assert_false(task_storage_is_safe("6.3.13", "#1"));
	assert_true(task_storage_is_safe("6.4", "#1"));
	assert_false(has_bpf_find_vma("5.15.0-91-generic", "#101-Ubuntu SMP"));
	assert_true(has_bpf_find_vma("5.17.0", "#1"));
}

static uint64_t chosen_rate(uint64_t limit, uint64_t wanted)
{
	uint64_t period_ns;
	struct error err;
	int rc = sample_rate_choose((struct sample_rate_limit){ limit, 250 }, NS_PER_S / wanted, &period_ns, &err);
	return rc < 0 ? 0 : NS_PER_S / period_ns;
}

static void the_sample_rate_stays_below_the_one_that_the_kernel_throttles(void **state)
{
	assert_int_equal(chosen_rate(100000, 1000), 1000);
	assert_int_equal(chosen_rate(100000, 50000), 50000);
	assert_in_range(chosen_rate(100000, 100000), 80000, 99000);
	assert_in_range(chosen_rate(1000, 1000), 500, 749); // A fourth sample in a tick would stop the timer.
	assert_in_range(chosen_rate(250, 1000), 100, 249);
	assert_int_equal(chosen_rate(2000, 4000), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_list_of_cpus_may_be_large_and_have_holes),
		cmocka_unit_test(kernels_that_can_lock_up_are_known),
		cmocka_unit_test(the_sample_rate_stays_below_the_one_that_the_kernel_throttles),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
