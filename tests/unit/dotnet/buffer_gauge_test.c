#include "dotnet/buffer_gauge.h"

#include "base/time_units.h"
#include "tests/unit/unit.h"

#define START_NS (1000 * NS_PER_S)

// One flush of the runtime: each thread's events in a run. They were written at `ms`.
static void flush(struct buffer_gauge *gauge, uint64_t ms, uint64_t lag_ms, unsigned threads, unsigned each)
{
	for (unsigned i = 0; i < threads * each; i++)
		buffer_gauge_add(gauge, &(struct gauged_event){ .tid = 1 + i / each,
								.time_ns = START_NS + ms * NS_PER_MS + i,
								.received_ns = START_NS + (ms + lag_ms) * NS_PER_MS,
								.size = 100,
								.is_oldest = i % each == 0 });
}

static void a_stream_that_keeps_up_never_looks_full(void **state)
{
	struct buffer_gauge gauge = { .size = 4 << 20 };
	for (uint64_t ms = 0; ms < 60000; ms += 100)
		flush(&gauge, ms, 110, 4, 100);
	assert_int_equal(gauge.full_until_ns, 0);
	buffer_gauge_free(&gauge);
}

static void the_same_events_fill_the_buffer_when_they_lag(void **state)
{
	struct buffer_gauge gauge = { .size = 4 << 20 };
	for (uint64_t ms = 0; ms < 10000; ms += 100)
		flush(&gauge, ms, 10000, 4, 100);
	assert_true(gauge.was_likely_full);
	assert_int_equal(gauge.full_from_ns, START_NS);
	buffer_gauge_free(&gauge);
}

static void threads_fill_the_buffer_with_one_event_each(void **state)
{
	struct buffer_gauge gauge = { .size = 10 << 20 };
	flush(&gauge, 0, 100, 90, 1);
	flush(&gauge, 500, 100, 90, 1);
	assert_int_equal(gauge.full_until_ns, 0);
	flush(&gauge, 1000, 100, 102, 1); // No more fit.
	assert_true(gauge.was_likely_full);
	assert_int_equal(gauge.full_from_ns, START_NS + 1000 * NS_PER_MS);
	assert_int_equal(gauge.full_until_ns, START_NS + 1100 * NS_PER_MS);
	buffer_gauge_free(&gauge);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stream_that_keeps_up_never_looks_full),
		cmocka_unit_test(the_same_events_fill_the_buffer_when_they_lag),
		cmocka_unit_test(threads_fill_the_buffer_with_one_event_each),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
