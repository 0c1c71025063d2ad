#include "analysis/diagnosis/ranking.h"

#include "tests/unit/trace/made_trace.h"

struct claim {
	enum finding_kind kind;
	uint64_t lost_ms;
	bool is_low, is_beyond_stalls;
	const struct trace_frame *place;
	uint32_t pid, caused_by;
};

static const struct trace_frame here, there;

// The trace lasts 10 s. In `expected`, "<" precedes a symptom's cause.
static void check_ranking(const char *expected, const struct claim *claims, size_t count)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	made.ms = 10000;
	made_sample(&made, NO_STACK);
	made_trace_open(&made);
	MADE_SCAN(scan, &made);
	static const struct thread_use use;
	CLEANUP(diagnosis_free) struct diagnosis diagnosis = { &scan, .use = &use };
	for (const struct claim *claim = claims; claim < claims + count; claim++) {
		diagnosis.kind = claim->kind;
		struct finding *finding = diagnosis_add(&diagnosis, claim->pid, claim->lost_ms * MS, VALUE_TEXT(""));
		finding->is_high = !claim->is_low;
		finding->place = claim->place;
		finding->is_beyond_stalls = claim->is_beyond_stalls;
		finding->caused_by = claim->caused_by;
	}
	diagnosis_rank(&diagnosis);
	CLEANUP(buffer_free) struct buffer text = { 0 };
	for (size_t i = 0; i < diagnosis.finding_count; i++) {
		const struct finding *finding = diagnosis.findings[i];
		buffer_printf(&text, "%s%s%s", i ? " " : "", finding_kind_name(finding->kind),
			      finding->is_high ? "" : "(low)");
		if (finding->cause)
			buffer_printf(&text, "<%s", finding_kind_name(finding->cause->kind));
	}
	assert_string_equal(buffer_string(&text), expected);
}

#define CLAIM(kind, ms, ...)                                 \
	{                                                    \
		FINDING_##kind, .lost_ms = (ms), __VA_ARGS__ \
	}
#define assert_ranking(expected, ...)                                  \
	check_ranking(expected, (const struct claim[]){ __VA_ARGS__ }, \
		      ARRAY_SIZE(((const struct claim[]){ __VA_ARGS__ })))

static void findings_go_by_severity_and_then_by_loss(void **state)
{
	assert_ranking("lock cpu disk(low)", CLAIM(DISK, 9000, .is_low = true), CLAIM(CPU, 2000), CLAIM(LOCK, 3000));
	assert_ranking("cpu exceptions(low)", CLAIM(EXCEPTIONS, 99), CLAIM(CPU, 100));
}

static void a_cause_is_weighed_with_its_symptoms_which_follow_all_causes(void **state)
{
	assert_ranking("cpu-throttled exceptions lock<cpu-throttled", CLAIM(LOCK, 2500), CLAIM(EXCEPTIONS, 5000),
		       CLAIM(CPU_THROTTLED, 3000));
	assert_ranking("lock thread-pool<lock", CLAIM(THREAD_POOL, 900000, .caused_by = FINDING_BIT(FINDING_LOCK)),
		       CLAIM(LOCK, 1000));
}

static void a_stall_explains_no_wait_that_is_larger_nor_another_process(void **state)
{
	assert_ranking("lock cpu-starved", CLAIM(LOCK, 1100), CLAIM(CPU_STARVED, 1000));
	assert_ranking("lock gc", CLAIM(LOCK, 1100), CLAIM(GC, 1000));
	assert_ranking("gc lock<gc", CLAIM(LOCK, 900), CLAIM(GC, 1000));
	assert_ranking("gc lock", CLAIM(LOCK, 1000, .pid = 1), CLAIM(GC, 1000, .pid = 2));
	assert_ranking("lock gc(low)", CLAIM(LOCK, 2000), CLAIM(GC, 1000, .is_low = true));
}

static void allocation_explains_the_cpu_time_of_its_own_function_only(void **state)
{
	assert_ranking("gc cpu<gc", CLAIM(CPU, 3000, .place = &here), CLAIM(GC, 1000, .place = &here));
	assert_ranking("gc cpu<gc", CLAIM(CPU, 1000, .place = &here), CLAIM(GC, 1000, .place = &here, .is_low = true));
	assert_ranking("cpu gc(low)", CLAIM(CPU, 1000, .place = &here), CLAIM(GC, 900, .place = &here, .is_low = true));
	assert_ranking("cpu gc", CLAIM(CPU, 9000, .place = &here), CLAIM(GC, 1000, .place = &here));
	assert_ranking("cpu gc", CLAIM(CPU, 3000, .place = &there), CLAIM(GC, 1000, .place = &here));
}

static void the_nearer_cause_gets_a_symptom(void **state)
{
	assert_ranking("cpu-throttled lock<cpu-throttled thread-pool<lock", CLAIM(CPU_THROTTLED, 5000),
		       CLAIM(LOCK, 1000), CLAIM(THREAD_POOL, 8000, .caused_by = FINDING_BIT(FINDING_LOCK)));
}

static void blocking_explains_only_the_slow_call_that_it_blocks_on(void **state)
{
	assert_ranking("thread-pool gc dependency<thread-pool", CLAIM(DEPENDENCY, 9000, .place = &here),
		       CLAIM(GC, 1000), CLAIM(THREAD_POOL, 8000, .place = &here));
	assert_ranking("dependency thread-pool", CLAIM(DEPENDENCY, 9000, .place = &there),
		       CLAIM(THREAD_POOL, 8000, .place = &here));
}

static void of_two_that_blame_each_other_the_larger_is_the_cause(void **state)
{
	assert_ranking("disk lock<disk", CLAIM(LOCK, 1000, .caused_by = FINDING_BIT(FINDING_DISK)),
		       CLAIM(DISK, 2000, .caused_by = FINDING_BIT(FINDING_LOCK)));
}

static void a_stall_explains_no_lock_whose_holder_sleeps(void **state)
{
	assert_ranking("lock cpu-starved thread-pool<lock", CLAIM(CPU_STARVED, 5000),
		       CLAIM(LOCK, 4000, .is_beyond_stalls = true),
		       CLAIM(THREAD_POOL, 300000, .caused_by = FINDING_BIT(FINDING_LOCK)));
}

static void a_busy_cpu_explains_only_a_low_dependency(void **state)
{
	assert_ranking("cpu dependency(low)<cpu", CLAIM(CPU, 2000), CLAIM(DEPENDENCY, 3000, .is_low = true));
	assert_ranking("dependency cpu", CLAIM(CPU, 2000), CLAIM(DEPENDENCY, 3000));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(findings_go_by_severity_and_then_by_loss),
		cmocka_unit_test(a_cause_is_weighed_with_its_symptoms_which_follow_all_causes),
		cmocka_unit_test(a_stall_explains_no_wait_that_is_larger_nor_another_process),
		cmocka_unit_test(allocation_explains_the_cpu_time_of_its_own_function_only),
		cmocka_unit_test(the_nearer_cause_gets_a_symptom),
		cmocka_unit_test(blocking_explains_only_the_slow_call_that_it_blocks_on),
		cmocka_unit_test(of_two_that_blame_each_other_the_larger_is_the_cause),
		cmocka_unit_test(a_stall_explains_no_lock_whose_holder_sleeps),
		cmocka_unit_test(a_busy_cpu_explains_only_a_low_dependency),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
