#include "tests/unit/unit.h"

#include <stdio.h>

#include "base/text.h"
#include "linux/clock.h"
#include "nettrace-format/runtime_events.h"
#include "record/flight/watch.h"

#define START_NS (100 * NS_PER_S)

struct fixture {
	struct watch *watch;
	struct gaps gaps;
	struct process process;
	struct thread thread;
	unsigned fired;
	uint64_t fired_ns;
	char detail[100];
};

static void fire(void *context, const struct firing *firing)
{
	struct fixture *fixture = context;
	fixture->fired++;
	fixture->fired_ns = firing->time_ns;
	snprintf(fixture->detail, sizeof(fixture->detail), "%s", firing->detail);
}

static void set_up(struct fixture *fixture, const struct trigger *triggers, size_t count)
{
	*fixture = (struct fixture){ .process.references = 1,
				     .thread = { .references = 1, .process = &fixture->process } };
	fixture->watch =
		watch_create(&(struct watch_settings){ triggers, count, NS_PER_MS, 2, fire, fixture, &fixture->gaps });
}

static void feed(struct fixture *fixture, uint64_t ms, const struct event_type *type, uint8_t activity)
{
	union {
		struct event event;
		uint8_t room[sizeof(struct event) + GUID_SIZE];
	} one = { .room = { 0 } };
	one.event = (struct event){ .time_ns = START_NS + ms * NS_PER_MS,
				    .type = type,
				    .thread = &fixture->thread,
				    .kind = type ? EVENT_DATA : EVENT_CPU_SAMPLE,
				    .has_activity_id = type };
	one.room[offsetof(struct event, data)] = activity;
	watch_advance(fixture->watch, one.event.time_ns);
	watch_feed(fixture->watch, &one.event);
}

static void an_activity_fires_when_it_has_lasted_too_long_even_without_a_stop(void **state)
{
	const struct event_type start = { 0, &(struct event_schema){ .provider = "Web", .name = "RequestStart" } };
	const struct event_type stop = { 1, &(struct event_schema){ .provider = "Web", .name = "RequestStop" } };
	const struct trigger trigger = { .kind = TRIGGER_ACTIVITY, .threshold = 2 * NS_PER_S };
	struct fixture fixture;
	set_up(&fixture, &trigger, 1);
	feed(&fixture, 0, &start, 1);
	feed(&fixture, 500, &start, 2);
	feed(&fixture, 1999, &stop, 1);
	watch_advance(fixture.watch, START_NS + 2499 * NS_PER_MS);
	assert_int_equal(fixture.fired, 0);
	watch_advance(fixture.watch, START_NS + 9 * NS_PER_S);
	assert_int_equal(fixture.fired, 1);
	assert_int_equal(fixture.fired_ns, START_NS + 2500 * NS_PER_MS);
	watch_destroy(fixture.watch);
	assert_int_equal(fixture.thread.references, 1);
}

static void a_longer_activity_trigger_fires_beside_a_shorter_one(void **state)
{
	const struct event_type start = { 0, &(struct event_schema){ .provider = "Web", .name = "RequestStart" } };
	const struct trigger triggers[] = { { .kind = TRIGGER_ACTIVITY, .threshold = NS_PER_S },
					    { .kind = TRIGGER_ACTIVITY, .threshold = 60 * NS_PER_S } };
	struct fixture fixture;
	set_up(&fixture, triggers, ARRAY_SIZE(triggers));
	feed(&fixture, 0, &start, 1);
	watch_advance(fixture.watch, START_NS + 2 * NS_PER_S);
	assert_int_equal(fixture.fired, 1);
	watch_advance(fixture.watch, START_NS + 61 * NS_PER_S);
	assert_int_equal(fixture.fired, 2);
	assert_int_equal(fixture.fired_ns, START_NS + 60 * NS_PER_S);
	watch_destroy(fixture.watch);
}

static void an_activity_that_may_have_stopped_fires_only_at_its_own_stop(void **state)
{
	const struct event_type start = { 0, &(struct event_schema){ .provider = "Web", .name = "RequestStart" } };
	const struct event_type stop = { 1, &(struct event_schema){ .provider = "Web", .name = "RequestStop" } };
	const struct trigger trigger = { .kind = TRIGGER_ACTIVITY, .threshold = NS_PER_S };
	struct fixture fixture;
	set_up(&fixture, &trigger, 1);
	feed(&fixture, 0, &start, 1);
	feed(&fixture, 1, &start, 2);
	feed(&fixture, 5, &stop, 0);
	feed(&fixture, 6, &start, 0);
	watch_advance(fixture.watch, START_NS + 9 * NS_PER_S);
	assert_int_equal(fixture.fired, 0);
	feed(&fixture, 9000, &stop, 2);
	assert_int_equal(fixture.fired, 1);
	watch_destroy(fixture.watch);
	assert_int_equal(fixture.thread.references, 1);
}

static void an_activity_does_not_fire_across_a_gap(void **state)
{
	const struct event_type start = { 0, &(struct event_schema){ .provider = "Web", .name = "RequestStart" } };
	const struct trigger trigger = { .kind = TRIGGER_ACTIVITY, .threshold = NS_PER_S };
	struct fixture fixture;
	set_up(&fixture, &trigger, 1);
	gaps_add(
		&fixture.gaps,
		&(struct gap){ .kind = GAP_RECORDER_SUSPENDED, .from_ns = START_NS + NS_PER_MS, .is_uncounted = true });
	feed(&fixture, 0, &start, 1);
	feed(&fixture, 5000, &start, 2);
	watch_advance(fixture.watch, START_NS + 9 * NS_PER_S);
	assert_int_equal(fixture.fired, 1);
	assert_int_equal(fixture.fired_ns, START_NS + 6 * NS_PER_S);
	watch_destroy(fixture.watch);
	gaps_free(&fixture.gaps);
}

static void load(struct fixture *fixture, uint64_t from_ms, uint64_t to_ms, int busy_cpus)
{
	for (uint64_t ms = from_ms; ms < to_ms; ms++)
		for (int cpu = 0; cpu < busy_cpus; cpu++)
			feed(fixture, ms, NULL, 0);
}

static void cpu_load_fires_once_for_each_time_that_it_rises(void **state)
{
	const struct trigger trigger = { .kind = TRIGGER_CPU, .threshold = 90 };
	struct fixture fixture;
	set_up(&fixture, &trigger, 1);
	load(&fixture, 0, 3000, 1);
	assert_int_equal(fixture.fired, 0);
	load(&fixture, 3000, 9000, 2);
	assert_int_equal(fixture.fired, 1);
	load(&fixture, 9000, 11000, 1);
	load(&fixture, 11000, 13000, 2);
	assert_int_equal(fixture.fired, 2);
	watch_destroy(fixture.watch);
}

static void feed_exception(struct fixture *fixture, const char *type, const char *message)
{
	static const struct event_schema schema = { .provider = PROVIDER_RUNTIME,
						    .name = "",
						    .id = RUNTIME_EXCEPTION_START };
	CLEANUP(buffer_free) struct buffer payload = { 0 };
	text_to_utf16z(&payload, type);
	text_to_utf16z(&payload, message);
	CLEANUP(freep) struct event *event = xmalloc(sizeof(*event) + payload.size);
	*event = (struct event){ .time_ns = START_NS,
				 .type = &(struct event_type){ 0, &schema },
				 .thread = &fixture->thread,
				 .payload_size = payload.size };
	memcpy(event->data, payload.data, payload.size);
	watch_feed(fixture->watch, event);
}

static void an_exception_without_a_message_is_told_by_its_type_alone(void **state)
{
	const struct trigger trigger = { .kind = TRIGGER_OOM };
	struct fixture fixture;
	set_up(&fixture, &trigger, 1);
	feed_exception(&fixture, "System.OutOfMemoryException", "NULL");
	assert_string_equal(fixture.detail, "System.OutOfMemoryException");
	feed_exception(&fixture, "System.OutOfMemoryException", "too big");
	assert_string_equal(fixture.detail, "System.OutOfMemoryException: too big");
	watch_destroy(fixture.watch);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_activity_fires_when_it_has_lasted_too_long_even_without_a_stop),
		cmocka_unit_test(a_longer_activity_trigger_fires_beside_a_shorter_one),
		cmocka_unit_test(an_activity_that_may_have_stopped_fires_only_at_its_own_stop),
		cmocka_unit_test(an_activity_does_not_fire_across_a_gap),
		cmocka_unit_test(cpu_load_fires_once_for_each_time_that_it_rises),
		cmocka_unit_test(an_exception_without_a_message_is_told_by_its_type_alone),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
