#include "trace/needs.h"

#include "base/text.h"
#include "events/own_events.h"
#include "tests/unit/trace/made_trace.h"
#include "trace/stack_sums.h"

static void switch_on(struct made_trace *made, const char *kind, const char *name, uint64_t keywords, uint32_t level)
{
	switched_on_put(&made->payload, &(struct switched_on){ kind, name, keywords, level });
	made_event(made, &own_switched_on, NO_STACK);
}

static void reach(struct made_trace *made, uint32_t pid, uint32_t version, bool has_event_sources)
{
	made->pid = made->tid = pid;
	reached_runtime_put(&made->payload, &(struct reached_runtime){ true, has_event_sources, version });
	made_event(made, &own_runtime, NO_STACK);
}

static void a_trace_that_does_not_say_counts_only_what_it_has(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	made_sample(&made, NO_STACK);
	made_trace_open(&made);
	struct error err;
	assert_int_equal(trace_recorded(made.trace, NEED_CPU, NULL), RECORDED_YES);
	assert_int_equal(trace_recorded(made.trace, NEED_GC, NULL), RECORDED_UNKNOWN);
	assert_int_equal(trace_require(made.trace, NEED_GC, &err), -ENODATA);
	assert_non_null(strstr(err.remedy, "Either nothing of the kind happened"));
}

static void keywords_level_and_runtime_decide(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	switch_on(&made, SWITCH_KERNEL, KERNEL_NAME_WAITS, 0, 0);
	switch_on(&made, SWITCH_PROVIDER, PROVIDER_RUNTIME, 0x1, 4);
	switch_on(&made, SWITCH_PROVIDER, PROVIDER_RUNTIME, 0x40000000000, 5);
	switch_on(&made, SWITCH_PROVIDER, "Shop", 0, 0);
	reach(&made, 20, 8, true);
	reach(&made, 30, 9, false);
	made_trace_open(&made);
	const struct trace_process *const *processes = trace_contents(made.trace)->processes;
	const struct {
		enum trace_need need;
		bool whole, by_process[3];
	} cases[] = {
		{ NEED_WAITS, true, { true, true, true } },
		{ NEED_CPU, false, { false } },
		{ NEED_GC, true, { false, true, true } },
		{ NEED_ALLOCATIONS, false, { false } },
		{ NEED_EXCEPTIONS, false, { false } },
		{ NEED_WAIT_HANDLES, true, { false, false, true } },
		{ NEED_ACTIVITIES, true, { false, true, false } },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct error err;
		assert_int_equal(trace_require(made.trace, cases[i].need, &err), cases[i].whole ? 0 : -ENODATA);
		for (size_t j = 0; j < ARRAY_SIZE(cases[i].by_process); j++)
			assert_int_equal(trace_recorded(made.trace, cases[i].need, processes[j]),
					 cases[i].by_process[j] ? RECORDED_YES : RECORDED_NO);
	}
	made_scope(&made, (struct scope_options){ .process = "20" });
	assert_int_equal(trace_scope_recorded(made.trace, NEED_WAIT_HANDLES, &made.scope), RECORDED_NO);
	assert_int_equal(trace_scope_recorded(made.trace, NEED_GC, &made.scope), RECORDED_YES);
}

static void a_provider_that_reached_no_runtime_is_not_none(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	switch_on(&made, SWITCH_PROVIDER, PROVIDER_RUNTIME, 0x1, 4);
	made_trace_open(&made);
	struct error err;
	assert_int_equal(trace_require(made.trace, NEED_GC, &err), -ENODATA);
	assert_non_null(strstr(err.remedy, "no .NET process"));
}

static void set_paused(struct made_trace *made, uint64_t ms, bool is_paused)
{
	made->ms = ms;
	text_to_utf16z(&made->payload, "exceptions");
	buffer_u32(&made->payload, is_paused);
	made_event(made, &own_sampling, NO_STACK);
}

static void throw_each(struct made_trace *made, uint64_t step_ms, uint64_t from_ms, uint64_t until_ms)
{
	for (made->ms = from_ms; made->ms < until_ms; made->ms += step_ms) {
		text_to_utf16z(&made->payload, "Failure");
		text_to_utf16z(&made->payload, "");
		memset(buffer_extend(&made->payload, 16), 0, 16);
		made_event(made, RUNTIME_EVENT(80, 1), NO_STACK);
	}
}

static void add_sample(void *sum, const struct trace_sample *sample)
{
	sample_sum_add(sum, sample_sum_of(sample));
}

static struct sample_sum sum_of(struct made_trace *made, const char *name, uint64_t from_ms, uint64_t to_ms)
{
	made_scope(made, (struct scope_options){ .from_ns = from_ms * MS, .to_ns = to_ms * MS });
	MADE_SCAN(scan, made);
	struct metric metric;
	struct error err;
	struct sample_sum sum = { 0 };
	assert_int_equal(metric_find(made->trace, name, &metric, &err), 0);
	metric_listen(&scan, &metric, add_sample, &sum);
	made_scan_run(&scan);
	return sum;
}

// Five seconds with 10 throws in each, and then five with 1,000.
static void a_pause_gets_the_rate_of_the_windows_beside_it(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	reach(&made, 10, 10, true);
	throw_each(&made, 100, 0, 5000);
	throw_each(&made, 1, 5000, 6000);
	set_paused(&made, 6000, true);
	set_paused(&made, 8100, false);
	throw_each(&made, 1, 8100, 8300);
	set_paused(&made, 8300, true);
	made.ms = 10000;
	made_event(&made, &own_recording_began, NO_STACK);
	made_trace_open(&made);
	assert_int_equal(sum_of(&made, "exceptions", 0, 0).samples, 50 + 1000 + 200);
	assert_in_range(sum_of(&made, "exceptions", 0, 0).weight, 5049, 5050);
	assert_int_equal(sum_of(&made, "exceptions", 0, 5000).weight, 50);
	assert_in_range(sum_of(&made, "exceptions", 7000, 8000).weight, 997, 1003);
	assert_int_equal(sum_of(&made, "exceptions", 7000, 8000).samples, 0);
}

static void read_counter(struct made_trace *made, uint64_t ms, const char *name, double value)
{
	static const struct field fields[] = { { "Name", FIELD_UTF16Z, 0 },
					       { "Increment", FIELD_DOUBLE, 0 },
					       { "IntervalSec", FIELD_DOUBLE, 0 } };
	static const struct event_schema counter = { "System.Runtime", "EventCounters", FIELDS(fields) };
	made->ms = ms;
	text_to_utf16z(&made->payload, name);
	buffer_put(&made->payload, (double[]){ value, 1 }, 2 * sizeof(double));
	made_event(made, &counter, NO_STACK);
}

static void count_throws(struct made_trace *made, uint64_t ms, double count)
{
	read_counter(made, ms, "exception-count", count);
}

// It throws 1,000 a second while that is recorded, 2,000 in the first pause, and 3,000 in the second.
static void the_process_own_counter_tells_what_a_pause_missed(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	switch_on(&made, SWITCH_PROFILE, "triage", 0, 0);
	reach(&made, 10, 10, true);
	throw_each(&made, 1, 0, 500);
	set_paused(&made, 500, true);
	count_throws(&made, 1000, 500 + 1000);
	count_throws(&made, 2000, 2000);
	set_paused(&made, 2500, false);
	throw_each(&made, 1, 2500, 3000);
	count_throws(&made, 3000, 1000 + 500);
	set_paused(&made, 3000, true);
	count_throws(&made, 4000, 3000);
	made.ms = 4500;
	made_event(&made, &own_recording_began, NO_STACK);
	made_trace_open(&made);
	assert_in_range(sum_of(&made, "exceptions", 0, 3000).weight, 4998, 5001);
	assert_in_range(sum_of(&made, "exceptions", 0, 0).weight, 9498, 9501);
}

static void beyond_the_counter_a_count_follows_the_cpu_time(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	switch_on(&made, SWITCH_PROFILE, "triage", 0, 0);
	reach(&made, 10, 10, true);
	throw_each(&made, 1, 0, 1000);
	set_paused(&made, 1000, true);
	count_throws(&made, 2000, 2000);
	read_counter(&made, 2000, "cpu-usage", 40);
	read_counter(&made, 3000, "cpu-usage", 80);
	read_counter(&made, 4000, "cpu-usage", 10);
	made_trace_open(&made);
	assert_in_range(sum_of(&made, "exceptions", 0, 0).weight, 7498, 7501);
}

static void a_dump_may_begin_within_a_pause(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	reach(&made, 10, 10, true);
	set_paused(&made, 800, false);
	throw_each(&made, 1, 800, 1000);
	set_paused(&made, 1000, true);
	made_trace_open(&made);
	assert_int_equal(sum_of(&made, "exceptions", 0, 0).weight, 1000);
}

static void a_sampled_wait_weighs_what_it_stands_for(void **state)
{
	static const struct field fields[] = { { "WeightNs", FIELD_U64, 0 } };
	static const struct event_schema wait = { OWN_EVENT(OWN_WAIT, "Wait"), FIELDS(fields) };
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	for (made.ms = 4; made.ms <= 8; made.ms += 4) {
		buffer_u64(&made.payload, made.ms == 4 ? 10 * MS : 0);
		made_event(&made, &wait, NO_STACK);
		buffer_varint(&made.payload, 2 * MS);
		made_event(&made, &universal_cswitch, NO_STACK);
	}
	made_trace_open(&made);
	assert_int_equal(sum_of(&made, "off-cpu", 0, 0).weight, 12 * MS);
	assert_int_equal(sum_of(&made, "off-cpu", 3, 0).weight, 7 * MS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_trace_that_does_not_say_counts_only_what_it_has),
		cmocka_unit_test(keywords_level_and_runtime_decide),
		cmocka_unit_test(a_provider_that_reached_no_runtime_is_not_none),
		cmocka_unit_test(a_pause_gets_the_rate_of_the_windows_beside_it),
		cmocka_unit_test(the_process_own_counter_tells_what_a_pause_missed),
		cmocka_unit_test(beyond_the_counter_a_count_follows_the_cpu_time),
		cmocka_unit_test(a_dump_may_begin_within_a_pause),
		cmocka_unit_test(a_sampled_wait_weighs_what_it_stands_for),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
