#include "dotnet/backup_filter.h"

#include "base/time_units.h"
#include "tests/unit/unit.h"

#define PID 7
#define LIMIT 1000

static const struct event_type types[] = { { .index = 0 }, { .index = 1 } };

static bool note(struct backup_filter *filter, pid_t tid, uint64_t ms, int value)
{
	return backup_filter_note(filter, &(struct dotnet_origin){ PID, tid, .time_ns = ms * NS_PER_MS },
				  &(struct dotnet_event){ types, .fingerprint = { value, true } });
}

// The copy comes a microsecond after that time.
static bool pick(struct backup_filter *filter, pid_t tid, uint64_t ms, int value)
{
	return backup_filter_pick(filter, &(struct dotnet_origin){ PID, tid, .time_ns = ms * NS_PER_MS + 1000 },
				  &(struct dotnet_event){ types, .fingerprint = { value, true } });
}

static int create(void **state)
{
	*state = backup_filter_create(LIMIT);
	return 0;
}

static int destroy(void **state)
{
	backup_filter_destroy(*state);
	return 0;
}

static void of_equal_events_exactly_the_missing_ones_are_picked(void **state)
{
	// Out of order, as from two CPUs' rings. The one at 20 is another thread's.
	assert_true(note(*state, 1, 40, 5) && note(*state, 1, 10, 5) && note(*state, 2, 20, 5));
	assert_false(pick(*state, 1, 10, 5));
	assert_true(pick(*state, 1, 20, 5));
	assert_true(pick(*state, 1, 30, 5));
	assert_false(pick(*state, 1, 40, 5));
	assert_false(pick(*state, 2, 20, 5));
}

static void events_that_the_stream_lost_match_no_other(void **state)
{
	assert_true(note(*state, 1, 10, 1) && note(*state, 1, 20, 2));
	assert_true(pick(*state, 1, 30, 1));
	assert_true(pick(*state, 1, 40, 2));
}

static void an_event_is_refused_once_its_copy_was_picked(void **state)
{
	assert_true(pick(*state, 1, 10, 1));
	assert_false(note(*state, 1, 10, 1));
	assert_true(note(*state, 1, 11, 1));
}

static void a_copy_may_come_just_before_its_event_if_their_types_agree(void **state)
{
	struct dotnet_origin origin = { PID, 1, .time_ns = 5000 };
	assert_true(
		backup_filter_note(*state, &origin, &(struct dotnet_event){ &types[0], .fingerprint = { 0, true } }));
	origin.time_ns = 3000;
	assert_true(
		backup_filter_pick(*state, &origin, &(struct dotnet_event){ &types[1], .fingerprint = { 0, true } }));
	origin.time_ns = 4000;
	assert_false(
		backup_filter_pick(*state, &origin, &(struct dotnet_event){ &types[0], .fingerprint = { 0, true } }));
}

static void a_copy_without_a_thread_id_finds_its_event_once(void **state)
{
	assert_true(note(*state, 1, 10, 1) && note(*state, 2, 11, 1));
	assert_false(pick(*state, 0, 11, 1));
	assert_false(pick(*state, 0, 10, 1));
	assert_true(pick(*state, 0, 12, 1));
}

static void past_the_limit_large_events_are_picked_and_none_comes_twice(void **state)
{
	enum {
		START_MS = 100000,
		COUNT = 10 * LIMIT
	};
	for (int i = 0; i < COUNT; i++)
		assert_true(note(*state, 1 + i % 3, START_MS + i, i));
	static const uint8_t payload[8157], id[GUID_SIZE];
	struct undecoded_event large = { .payload = payload, .payload_size = sizeof(payload), .activity_id = id };
	struct dotnet_origin origin = { PID, 4, .time_ns = START_MS * NS_PER_MS };
	assert_true(backup_filter_pick(*state, &origin,
				       &(struct dotnet_event){ types, .fingerprint = event_fingerprint_of(&large) }));
	for (int i = 0; i < COUNT; i++)
		assert_false(pick(*state, 1 + i % 3, START_MS + i, i));
	assert_true(pick(*state, 1, START_MS + 2 * COUNT, 0));
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, create, destroy)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(of_equal_events_exactly_the_missing_ones_are_picked),
		TEST(events_that_the_stream_lost_match_no_other),
		TEST(an_event_is_refused_once_its_copy_was_picked),
		TEST(a_copy_may_come_just_before_its_event_if_their_types_agree),
		TEST(a_copy_without_a_thread_id_finds_its_event_once),
		TEST(past_the_limit_large_events_are_picked_and_none_comes_twice),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
