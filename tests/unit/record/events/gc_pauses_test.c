#include "record/events/gc_pauses.h"

#include "base/alloc.h"
#include "nettrace-format/runtime_events.h"
#include "tests/unit/unit.h"

#define SUSPEND_FOR_OTHER 0
#define BACKGROUND 1

struct step {
	uint64_t time_ns;
	unsigned process;
	pid_t tid;
	uint32_t id;
	uint32_t words[4];
	struct gc_pause pause; // Zero unless the step ends one.
};

static void play(const struct step *steps, size_t count)
{
	CLEANUP(gc_pauses_free) struct gc_pauses pauses = { 0 };
	CLEANUP(freep) struct event *event = xmalloc(sizeof(*event) + sizeof(steps->words));
	for (const struct step *step = steps; step < steps + count; step++) {
		struct process process = { .serial = step->process };
		struct thread thread = { .tid = step->tid, .process = &process };
		struct event_schema schema = { .provider = PROVIDER_RUNTIME, .id = step->id };
		struct event_type type = { .schema = &schema };
		*event = (struct event){
			.time_ns = step->time_ns, .type = &type, .thread = &thread, .payload_size = sizeof(step->words)
		};
		memcpy(event->data, step->words, sizeof(step->words));
		struct gc_pause pause = { 0 };
		assert_int_equal(gc_pauses_feed(&pauses, event, &pause), step->pause.duration_ns != 0);
		assert_memory_equal(&pause, &step->pause, sizeof(pause));
	}
}

static void each_process_has_its_own_pause(void **state)
{
	const struct step steps[] = {
		{ 10, 1, 1, RUNTIME_GC_SUSPEND_START, { SUSPEND_FOR_GC }, { 0 } },
		{ 11, 1, 1, RUNTIME_GC_START, { 5, 1 }, { 0 } },
		{ 12, 2, 2, RUNTIME_GC_RESTART_STOP, { 0 }, { 0 } },
		{ 30, 1, 1, RUNTIME_GC_RESTART_STOP, { 0 }, { 20, 5, 1 } },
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
		{ 20, 1, 1, RUNTIME_GC_RESTART_STOP, { 0 }, { 9, 3, 0 } },
	};
	play(steps, ARRAY_SIZE(steps));
}

static void a_background_collection_has_two_pauses(void **state)
{
	const struct step steps[] = {
		{ 10, 1, 1, RUNTIME_GC_SUSPEND_START, { SUSPEND_FOR_GC }, { 0 } },
		{ 11, 1, 1, RUNTIME_GC_START, { 8, 2, 0, BACKGROUND }, { 0 } },
		{ 12, 1, 2, RUNTIME_GC_RESTART_STOP, { 0 }, { 2, 8, 2 } },
		{ 50, 1, 2, RUNTIME_GC_SUSPEND_START, { SUSPEND_FOR_GC_PREPARATION }, { 0 } },
		{ 55, 1, 2, RUNTIME_GC_RESTART_STOP, { 0 }, { 5, 8, 2 } },
	};
	play(steps, ARRAY_SIZE(steps));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_process_has_its_own_pause),
		cmocka_unit_test(a_suspension_for_another_purpose_is_no_pause_and_ends_none),
		cmocka_unit_test(a_background_collection_has_two_pauses),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
