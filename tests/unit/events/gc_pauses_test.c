#include "events/gc_pauses.h"

#include "base/alloc.h"
#include "nettrace-format/runtime_events.h"
#include "tests/unit/unit.h"

#define SUSPEND_FOR_OTHER 0
#define BACKGROUND 1

struct step {
	uint64_t time_ns;
	unsigned process;
	uint32_t thread;
	uint32_t id;
	uint32_t words[4];
	struct gc_pause pause; // Zero unless the step ends one.
};

static void play(const struct step *steps, size_t count)
{
	CLEANUP(gc_pauses_free) struct gc_pauses pauses = { 0 };
	for (const struct step *step = steps; step < steps + count; step++) {
		CLEANUP(freep)
		struct event_description *description =
			event_describe(&(struct event_schema){ PROVIDER_RUNTIME, "", .id = step->id, .version = 1 });
		struct keyed_event event = { step->time_ns, step->process, step->thread, description,
					     .payload = cursor_over(step->words, sizeof(step->words)) };
		struct gc_pause pause;
		bool ends = gc_pauses_feed(&pauses, &event, &pause) == GC_STEP_PAUSE_ENDS;
		assert_int_equal(ends, step->pause.duration_ns != 0);
		if (ends)
			assert_memory_equal(&pause, &step->pause, sizeof(pause));
	}
}

static void each_process_has_its_own_pause(void **state)
{
	const struct step steps[] = {
		{ 10, 1, 1, RUNTIME_GC_SUSPEND_START, { SUSPEND_FOR_GC }, { 0 } },
		{ 11, 1, 1, RUNTIME_GC_START, { 5, 1 }, { 0 } },
		{ 12, 2, 2, RUNTIME_GC_RESTART_STOP, { 0 }, { 0 } },
		{ 30, 1, 1, RUNTIME_GC_RESTART_STOP, { 0 }, { 10, 20, 5, 1 } },
		{ 40, 1, 1, RUNTIME_GC_RESTART_STOP, { 0 }, { 0 } },
	};
	play(steps, ARRAY_SIZE(steps));
}

static void a_suspension_for_another_purpose_is_no_pause_and_ends_none(void **state)
{
	const struct step steps[] = {
		{ 10, 1, 2, RUNTIME_GC_SUSPEND_START, { SUSPEND_FOR_OTHER }, { 0 } },
		{ 11, 1, 1, RUNTIME_GC_SUSPEND_START, { SUSPEND_FOR_GC }, { 0 } },
		{ 12, 1, 2, RUNTIME_GC_RESTART_STOP, { 0 }, { 0 } },
		{ 13, 1, 1, RUNTIME_GC_START, { 3, 0 }, { 0 } },
		{ 20, 1, 1, RUNTIME_GC_RESTART_STOP, { 0 }, { 11, 9, 3, 0 } },
	};
	play(steps, ARRAY_SIZE(steps));
}

static void a_background_collection_has_two_pauses(void **state)
{
	const struct step steps[] = {
		{ 10, 1, 1, RUNTIME_GC_SUSPEND_START, { SUSPEND_FOR_GC }, { 0 } },
		{ 11, 1, 1, RUNTIME_GC_START, { 8, 2, 0, BACKGROUND }, { 0 } },
		{ 12, 1, 2, RUNTIME_GC_RESTART_STOP, { 0 }, { 10, 2, 8, 2 } },
		{ 50, 1, 2, RUNTIME_GC_SUSPEND_START, { SUSPEND_FOR_GC_PREPARATION }, { 0 } },
		{ 55, 1, 2, RUNTIME_GC_RESTART_STOP, { 0 }, { 50, 5, 8, 2 } },
	};
	play(steps, ARRAY_SIZE(steps));
}

static void two_other_suspensions_at_once_end_no_pause(void **state)
{
	const struct step steps[] = {
		{ 10, 1, 2, RUNTIME_GC_SUSPEND_START, { SUSPEND_FOR_OTHER }, { 0 } },
		{ 11, 1, 3, RUNTIME_GC_SUSPEND_START, { SUSPEND_FOR_OTHER }, { 0 } },
		{ 12, 1, 1, RUNTIME_GC_SUSPEND_START, { SUSPEND_FOR_GC }, { 0 } },
		{ 13, 1, 2, RUNTIME_GC_RESTART_STOP, { 0 }, { 0 } },
		{ 14, 1, 3, RUNTIME_GC_RESTART_STOP, { 0 }, { 0 } },
		{ 15, 1, 1, RUNTIME_GC_START, { 3, 0 }, { 0 } },
		{ 40, 1, 1, RUNTIME_GC_RESTART_STOP, { 0 }, { 12, 28, 3, 0 } },
	};
	play(steps, ARRAY_SIZE(steps));
}

static void a_pause_may_begin_at_time_zero_and_after_a_lost_restart(void **state)
{
	const struct step steps[] = {
		{ 0, 1, 1, RUNTIME_GC_SUSPEND_START, { SUSPEND_FOR_OTHER }, { 0 } },
		{ 0, 1, 1, RUNTIME_GC_SUSPEND_START, { SUSPEND_FOR_GC }, { 0 } },
		{ 7, 1, 1, RUNTIME_GC_RESTART_STOP, { 0 }, { 0, 7, 0, 2 } },
	};
	play(steps, ARRAY_SIZE(steps));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_process_has_its_own_pause),
		cmocka_unit_test(a_suspension_for_another_purpose_is_no_pause_and_ends_none),
		cmocka_unit_test(a_background_collection_has_two_pauses),
		cmocka_unit_test(two_other_suspensions_at_once_end_no_pause),
		cmocka_unit_test(a_pause_may_begin_at_time_zero_and_after_a_lost_restart),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
