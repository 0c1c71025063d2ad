#include "dotnet/side_sessions.h"

#include "base/buffer.h"
#include "base/time_units.h"
#include "dotnet/request_ages.h"
#include "linux/cpu_use.h"
#include "tests/unit/unit.h"

#define FLUSH_NS (100 * NS_PER_MS)

// The names of the profiles that keep a session of their own beside these options.
static void assert_sides(struct event_request request, const char *expected)
{
	CLEANUP(provider_list_free) struct provider_list main = { 0 };
	CLEANUP(buffer_free) struct buffer names = { 0 };
	struct provider_list sides[SIDE_COUNT] = { 0 };
	struct error err;
	unsigned sources;
	assert_int_equal(providers_resolve(&request, &main, &sources, &err), 0);
	assert_int_equal(side_sessions_resolve(&main, sides, false, false, &sources, &err), 0);
	for (size_t i = 0; i < SIDE_COUNT; i++) {
		if (sides[i].count)
			buffer_printf(&names, "%s ", side_profiles[i].name);
		provider_list_free(&sides[i]);
	}
	assert_string_equal(buffer_string(&names), expected);
}

static void events_that_are_also_asked_for_by_name_are_not_sampled(void **state)
{
	assert_sides((struct event_request){ .profiles = "exceptions" }, "");
	assert_sides((struct event_request){ .profiles = "triage" }, "requests exceptions allocations jit ");
	assert_sides((struct event_request){ .profiles = "triage,exceptions" }, "requests allocations jit ");
	assert_sides((struct event_request){ .profiles = "triage,network" }, "exceptions allocations jit ");
	assert_sides((struct event_request){ .profiles = "triage,allocations" }, "requests exceptions jit ");
	assert_sides((struct event_request){ .profiles = "async,network" }, "async ");
	assert_sides((struct event_request){ .profiles = "triage,async" },
		     "requests exceptions allocations async jit ");
	assert_sides((struct event_request){ .profiles = "async", .providers = PROVIDER_TASKS ":0xBB:5" }, "");
	// The verbose level of one brings the allocations of the collector's keyword.
	assert_sides((struct event_request){ .profiles = "triage,jit" }, "requests exceptions ");
	assert_sides((struct event_request){ .profiles = "triage", .clr_events = "gcheapcollect" }, "requests ");
}

struct simulation {
	const struct side_profile *profile;
	struct side_schedule schedule;
	struct side_reading reading;
	uint64_t cpu_count, kept_count, pause_count;
	bool is_on;
};

// A runtime that makes events at that rate, and sends them with each flush.
static void simulate(struct simulation *run, uint64_t per_second, uint64_t seconds)
{
	struct side_reading *reading = &run->reading;
	run->kept_count = run->pause_count = 0;
	for (uint64_t turn = 0; turn < seconds * NS_PER_S / FLUSH_NS; turn++) {
		reading->now_ns += FLUSH_NS;
		reading->process_cpu_ns += run->cpu_count * FLUSH_NS;
		if (!run->is_on && reading->now_ns >= run->schedule.resume_ns) {
			reading->event_count = reading->newest_event_ns = 0;
			run->schedule.lacks_stacks = run->schedule.is_flooded && run->profile->windows_lack_stacks;
			side_schedule_begin_window(&run->schedule, *reading);
			run->is_on = true;
		} else if (run->is_on) {
			reading->event_count += per_second * FLUSH_NS / NS_PER_S;
			reading->newest_event_ns = reading->now_ns;
			run->kept_count += per_second * FLUSH_NS / NS_PER_S;
			if (side_schedule_wants_reading(&run->schedule, run->profile, reading->now_ns))
				side_schedule_update(&run->schedule, run->profile, *reading);
		}
		if (run->schedule.wants_stop) {
			side_schedule_end_window(&run->schedule, reading->now_ns);
			side_schedule_count_window(&run->schedule, run->profile, reading->event_count);
			run->is_on = false;
			run->pause_count++;
		}
	}
}

static void a_flood_is_cut_to_the_kept_rate_until_it_ends(void **state)
{
	for (const struct side_profile *profile = side_profiles; profile->window_ns; profile++) {
		for (uint64_t cpus = 1; cpus <= 8; cpus *= 8) {
			struct simulation run = { profile, .cpu_count = cpus };
			uint64_t kept = profile->kept_rate * cpus, full = MAX(profile->full_rate, kept);
			simulate(&run, full, 100);
			simulate(&run, full + profile->burst_count * 9 / 10, 1);
			assert_int_equal(run.pause_count, 0);
			simulate(&run, 3 * full, 1000);
			assert_in_range(run.kept_count, 850 * kept, 1150 * kept);
			simulate(&run, full / 2, 15);
			simulate(&run, full / 2, 100);
			assert_int_equal(run.kept_count, full / 2 * 100);
			assert_false(run.schedule.lacks_stacks);
		}
	}
}

static void the_heaviest_flood_still_gets_windows_and_compilations_never_pause(void **state)
{
	struct simulation run = { &side_profiles[0], .cpu_count = 1 };
	simulate(&run, 10000000, 130);
	assert_in_range(run.pause_count, 10, 18);
	run = (struct simulation){ &side_profiles[SIDE_COUNT - 1], .cpu_count = 1 };
	simulate(&run, 10000000, 130);
	assert_int_equal(run.pause_count, 0);
}

// Here a window cannot be shorter than one flush.
static void a_heavy_flood_gets_brief_windows_and_its_end_is_seen(void **state)
{
	struct simulation run = { &side_profiles[2], .cpu_count = 1 };
	simulate(&run, 20000, 1);
	simulate(&run, 20000, 1000);
	assert_in_range(run.pause_count, 90, 110);
	assert_int_equal(run.kept_count, run.pause_count * 20000 * FLUSH_NS / NS_PER_S);
	simulate(&run, 100, 15);
	simulate(&run, 100, 100);
	assert_int_equal(run.kept_count, 100 * 100);
}

// An event with 3,000 frames takes the application 1.5 ms, so there are few of them.
static void awaits_with_deep_stacks_use_the_budget_up_sooner(void **state)
{
	const struct side_profile *awaits = &side_profiles[3];
	assert_int_equal(side_event_weight(awaits, 0, false), 1);
	assert_int_equal(side_event_weight(awaits, 20, false), 1);
	assert_int_equal(side_event_weight(awaits, 99, false), 6);
	assert_int_equal(side_event_weight(&side_profiles[0], 100, true), 1);
	struct simulation run = { awaits, .reading.has_spare_cpu = true, .cpu_count = 1 };
	simulate(&run, 666 * side_event_weight(awaits, 100, true), 2);
	assert_int_equal(run.pause_count, 1);
}

static void spare_cpu_time_puts_the_pauses_off(void **state)
{
	struct simulation run = { &side_profiles[0], .reading.has_spare_cpu = true, .cpu_count = 1 };
	simulate(&run, 12000, 20);
	assert_int_equal(run.pause_count, 0);
	run.reading.has_spare_cpu = false;
	simulate(&run, 12000, 2);
	assert_int_equal(run.pause_count, 1);

	struct cpu_use before = { 500, 1000, 7 };
	assert_true(cpu_use_has_spare(before, (struct cpu_use){ 530, 1100, 7 }));
	assert_false(cpu_use_has_spare(before, (struct cpu_use){ 520, 1100, 7 }));
	assert_false(cpu_use_has_spare(before, (struct cpu_use){ 590, 1100, 8 }));
	assert_false(cpu_use_has_spare((struct cpu_use){ 0 }, before));
}

static void slow_requests_make_a_window_last_up_to_two_seconds(void **state)
{
	struct simulation run = { &side_profiles[0], .reading.has_slow_requests = true, .cpu_count = 1 };
	simulate(&run, 100000, 2);
	assert_int_equal(run.pause_count, 0);
	simulate(&run, 100000, 1);
	assert_int_equal(run.pause_count, 1);
	simulate(&run, 100000, 15);
	assert_int_equal(run.kept_count, 200000);
}

// A request begins each millisecond. Every tenth takes 350 ms, and the others have ended before their start arrives.
static void requests_are_slow_until_those_of_the_first_half_have_ended(void **state)
{
	CLEANUP(request_ages_free) struct request_ages ages = { 0 };
	for (uint64_t ms = 1; ms <= 800; ms++) {
		uint64_t started[2] = { ms }, slow[2] = { ms - 350 };
		if (ms % 10)
			request_ages_add(&ages, (uint8_t *)started, false, ms * NS_PER_MS);
		request_ages_add(&ages, (uint8_t *)started, true, ms * NS_PER_MS);
		if (ms > 350 && slow[0] % 10 == 0)
			request_ages_add(&ages, (uint8_t *)slow, false, ms * NS_PER_MS);
		if (ms % 100 == 0)
			assert_int_equal(request_ages_have_slow(&ages, ms * NS_PER_MS), ms < 700);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(events_that_are_also_asked_for_by_name_are_not_sampled),
		cmocka_unit_test(a_flood_is_cut_to_the_kept_rate_until_it_ends),
		cmocka_unit_test(the_heaviest_flood_still_gets_windows_and_compilations_never_pause),
		cmocka_unit_test(a_heavy_flood_gets_brief_windows_and_its_end_is_seen),
		cmocka_unit_test(awaits_with_deep_stacks_use_the_budget_up_sooner),
		cmocka_unit_test(spare_cpu_time_puts_the_pauses_off),
		cmocka_unit_test(slow_requests_make_a_window_last_up_to_two_seconds),
		cmocka_unit_test(requests_are_slow_until_those_of_the_first_half_have_ended),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
