#include "tests/unit/unit.h"

#include "linux/clock.h"
#include "record/pipeline/merge.h"
#include "tests/unit/random.h"

#define START_NS (1000 * NS_PER_S)

static void add(struct merge *merge, uint64_t time_ns, uint64_t number)
{
	memcpy(merge_add(merge, &(struct event){ .time_ns = time_ns, .payload_size = sizeof(number) })->data, &number,
	       sizeof(number));
}

struct taken {
	uint64_t count, time_ns, number;
};

static void take_in_order(struct merge *merge, uint64_t before_ns, struct taken *last)
{
	for (const struct event *event; (event = merge_peek(merge, before_ns)); merge_pop(merge)) {
		uint64_t number;
		memcpy(&number, event->data, sizeof(number));
		assert_true(event->time_ns < before_ns);
		assert_true(event->time_ns > last->time_ns ||
			    (event->time_ns == last->time_ns && number > last->number));
		*last = (struct taken){ last->count + 1, event->time_ns, number };
	}
}

static void events_within_the_window_all_leave_in_order_and_ties_keep_theirs(void **state)
{
	struct random random = random_from_seed();
	struct merge *merge = merge_create(START_NS - NS_PER_S);
	struct taken taken = { 0 };
	uint64_t added = 0;
	for (uint64_t now_ns = START_NS; now_ns < START_NS + 30 * NS_PER_S;
	     now_ns += random_below(&random, 60) * NS_PER_MS) {
		for (uint64_t count = random_below(&random, 200); count; count--)
			add(merge, now_ns - random_below(&random, 900) * NS_PER_MS, ++added);
		take_in_order(merge, now_ns - NS_PER_S, &taken);
	}
	take_in_order(merge, UINT64_MAX, &taken);
	assert_int_equal(taken.count, added);
	assert_int_equal(merge_bytes(merge), 0);
	merge_destroy(merge);
}

static void a_late_event_comes_next(void **state)
{
	struct merge *merge = merge_create(START_NS);
	add(merge, START_NS + 2 * NS_PER_S, 1);
	assert_null(merge_peek(merge, START_NS + NS_PER_S));
	add(merge, START_NS, 2);
	assert_int_equal(merge_peek(merge, UINT64_MAX)->time_ns, START_NS);
	merge_destroy(merge);
}

// As after Ctrl-Z, when the rings hold what happened during a long stop.
static void events_far_ahead_of_the_oldest_keep_their_order(void **state)
{
	struct random random = random_from_seed();
	struct merge *merge = merge_create(START_NS);
	struct taken taken = { 0 };
	for (uint64_t number = 1; number <= 1000; number++)
		add(merge, START_NS + random_below(&random, 100 * NS_PER_S), number);
	take_in_order(merge, START_NS + 50 * NS_PER_S, &taken);
	add(merge, START_NS + 51 * NS_PER_S, 1001);
	take_in_order(merge, UINT64_MAX, &taken);
	assert_int_equal(taken.count, 1001);
	merge_destroy(merge);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(events_within_the_window_all_leave_in_order_and_ties_keep_theirs),
		cmocka_unit_test(a_late_event_comes_next),
		cmocka_unit_test(events_far_ahead_of_the_oldest_keep_their_order),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
