#include "events/activities.h"

#include "base/alloc.h"
#include "tests/unit/unit.h"

#define NO_ID 0
#define NAMED(event_name) (&(struct event_schema){ .provider = "Web", .name = (event_name) })
#define WITH_OPCODE(event_name, event_opcode) \
	(&(struct event_schema){              \
		.provider = "Web", .name = (event_name), .has_opcode = true, .opcode = (event_opcode) })

struct fixture {
	struct activities open;
	struct activity started[8];
	uint64_t time_ns;
	uint64_t process;
};

static void keep(void *context, struct activity *activity)
{
}

static void fixture_free(struct fixture *fixture)
{
	activities_clear(&fixture->open, keep, NULL);
}

// The events' times count from 1. Returns the start time of the activity that the event ends or gives up; 0 for none.
static uint64_t feed(struct fixture *fixture, const struct event_schema *schema, uint32_t thread, uint8_t id)
{
	const uint8_t guid[GUID_SIZE] = { id };
	CLEANUP(freep) struct event_description *description = event_describe(schema);
	struct keyed_event event = { ++fixture->time_ns, fixture->process, thread, description, .activity_id = guid };
	assert_true(ACTIVITY_ROLES & ROLE_BIT(description->role));
	struct activity *activity = description->role == ROLE_ACTIVITY_START
					    ? activities_start(&fixture->open, &event, &fixture->started[event.time_ns])
					    : activities_stop(&fixture->open, &event);
	return activity ? activity->start_ns : 0;
}

static void an_id_pairs_across_threads_but_not_across_processes(void **state)
{
	CLEANUP(fixture_free) struct fixture fixture = { 0 };
	assert_int_equal(feed(&fixture, NAMED("RequestStart"), 1, 7), 0);
	assert_int_equal(feed(&fixture, NAMED("RequestStart"), 1, 8), 0);
	assert_int_equal(feed(&fixture, NAMED("RequestStop"), 2, 7), 1);
	fixture.process++;
	assert_int_equal(feed(&fixture, NAMED("RequestStop"), 1, 8), 0);
	assert_int_equal(activities_oldest(&fixture.open)->start_ns, 2);
}

static void the_stop_of_another_name_does_not_end_an_activity_with_its_id(void **state)
{
	CLEANUP(fixture_free) struct fixture fixture = { 0 };
	assert_int_equal(feed(&fixture, NAMED("RequestStart"), 1, 7), 0);
	assert_int_equal(feed(&fixture, NAMED("HeadersStart"), 1, 7), 0);
	assert_int_equal(feed(&fixture, NAMED("HeadersStop"), 1, 7), 2);
	assert_int_equal(feed(&fixture, NAMED("RequestStop"), 1, 7), 1);
	assert_null(activities_oldest(&fixture.open));
}

static void opcodes_pair_events_whose_names_differ(void **state)
{
	CLEANUP(fixture_free) struct fixture fixture = { 0 };
	assert_int_equal(feed(&fixture, WITH_OPCODE("LoopBegin", OPCODE_START), 1, 7), 0);
	assert_int_equal(feed(&fixture, WITH_OPCODE("LoopEnd", OPCODE_STOP), 2, 7), 1);
}

static void a_repeated_id_leaves_the_first_start_open(void **state)
{
	CLEANUP(fixture_free) struct fixture fixture = { 0 };
	assert_int_equal(feed(&fixture, NAMED("RequestStart"), 1, 7), 0);
	assert_int_equal(feed(&fixture, NAMED("RequestStart"), 2, 7), 2);
	assert_int_equal(feed(&fixture, NAMED("RequestStop"), 1, 7), 1);
}

static void without_ids_a_stop_ends_the_latest_start_of_its_thread(void **state)
{
	CLEANUP(fixture_free) struct fixture fixture = { 0 };
	assert_int_equal(feed(&fixture, NAMED("RequestStart"), 1, NO_ID), 0);
	assert_int_equal(feed(&fixture, NAMED("RequestStop"), 2, NO_ID), 0);
	assert_int_equal(feed(&fixture, NAMED("RequestStart"), 1, NO_ID), 1);
	assert_int_equal(feed(&fixture, NAMED("RequestStop"), 1, NO_ID), 3);
}

static void a_full_set_takes_no_more(void **state)
{
	CLEANUP(freep) struct event_description *description = event_describe(NAMED("RequestStart"));
	CLEANUP(freep) struct activity *started = xcalloc(ACTIVITIES_MAX_OPEN + 1, sizeof(*started));
	CLEANUP(fixture_free) struct fixture fixture = { 0 };
	for (uint32_t i = 0; i <= ACTIVITIES_MAX_OPEN; i++) {
		struct keyed_event event = { .thread_key = i, .description = description };
		assert_ptr_equal(activities_start(&fixture.open, &event, &started[i]),
				 i < ACTIVITIES_MAX_OPEN ? NULL : &started[i]);
	}
}

static void the_runtimes_own_starts_are_no_activities(void **state)
{
	CLEANUP(freep)
	struct event_description *description =
		event_describe(&(struct event_schema){ .provider = PROVIDER_RUNTIME_PRIVATE, .name = "BindStart" });
	assert_string_equal(description->name, "Bind/Start");
	assert_int_equal(description->role, ROLE_OTHER);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_id_pairs_across_threads_but_not_across_processes),
		cmocka_unit_test(the_stop_of_another_name_does_not_end_an_activity_with_its_id),
		cmocka_unit_test(opcodes_pair_events_whose_names_differ),
		cmocka_unit_test(a_repeated_id_leaves_the_first_start_open),
		cmocka_unit_test(without_ids_a_stop_ends_the_latest_start_of_its_thread),
		cmocka_unit_test(a_full_set_takes_no_more),
		cmocka_unit_test(the_runtimes_own_starts_are_no_activities),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
