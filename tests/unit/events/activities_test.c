#include "events/activities.h"

#include "base/text.h"
#include "tests/unit/unit.h"

#define MAX_STEPS 16

// One event. An id of 0 is none; `source`, `key` and `value` make DiagnosticSource's payload.
struct step {
	const char *provider, *name;
	uint32_t thread;
	uint8_t id, related;
	const char *source, *key, *value;
	uint8_t opcode;
	uint64_t process;
};

#define START(...)                                           \
	{                                                    \
		"Web", "RequestStart", .thread = __VA_ARGS__ \
	}
#define STOP(...)                                           \
	{                                                   \
		"Web", "RequestStop", .thread = __VA_ARGS__ \
	}
#define LOSS                   \
	{                      \
		.name = "loss" \
	}
#define COMMAND_START(...)                                          \
	{                                                           \
		"Npgsql.Sql", "CommandStart", .thread = __VA_ARGS__ \
	}
#define COMMAND_STOP(...)                                          \
	{                                                          \
		"Npgsql.Sql", "CommandStop", .thread = __VA_ARGS__ \
	}
#define SPAN(event, span_id, ...)                                                                         \
	{                                                                                                 \
		PROVIDER_DIAGNOSTIC_SOURCE, event, .source = "Npgsql", .key = "SpanId", .value = span_id, \
						   .thread = __VA_ARGS__                                  \
	}
#define ENTITIES(event, name, command_id, ...)                                                             \
	{                                                                                                  \
		PROVIDER_DIAGNOSTIC_SOURCE, event, .source = "Microsoft.EntityFrameworkCore", .key = name, \
						   .value = command_id, .thread = __VA_ARGS__              \
	}
#define STEPS(...) ((const struct step[MAX_STEPS]){ __VA_ARGS__ })

enum knowledge {
	ONLINE,	   // As a trigger sees the events.
	ATTACHED,  // A trace of a process that was running already.
	FROM_START // A trace of a new process.
};

struct run {
	size_t now;
	char fates[MAX_STEPS + 1];
};

static void note_end(void *context, struct activity *activity, enum activity_outcome outcome)
{
	static const char marks[] = { [ACTIVITY_UNPAIRED] = '?', [ACTIVITY_UNFINISHED] = '>', [ACTIVITY_MERGED] = '+' };
	struct run *run = context;
	if (outcome == ACTIVITY_PAIRED)
		run->fates[activity->start_ns] = run->fates[run->now] = (char)('a' + activity->start_ns);
	else
		run->fates[activity->start_ns] = marks[outcome];
}

static void feed(struct activities *set, struct run *run, const struct step *step, struct activity *room)
{
	run->fates[run->now] = '.';
	if (!step->provider) {
		activities_note_loss(set);
		return;
	}
	CLEANUP(buffer_free) struct buffer payload = { 0 };
	if (step->source) {
		text_to_utf16z(&payload, step->source);
		text_to_utf16z(&payload, "name");
		buffer_u16(&payload, 1);
		text_to_utf16z(&payload, step->key);
		text_to_utf16z(&payload, step->value);
	}
	const uint8_t id[GUID_SIZE] = { step->id }, related[GUID_SIZE] = { step->related };
	struct event_schema schema = { step->provider, step->name, .opcode = step->opcode, .has_opcode = step->opcode };
	CLEANUP(freep) struct event_description *description = event_describe(&schema);
	struct keyed_event event = {
		run->now, step->process,	step->thread, description, cursor_over(payload.data, payload.size),
		id,	  .related_id = related
	};
	if (description->role == ROLE_ACTIVITY_START)
		activities_start(set, &event, room);
	else if (!activities_stop(set, &event))
		run->fates[run->now] = '?';
}

// A character for each step. A pair has the letter of its start's place, "a" for the first. "?" is unpaired, ">"
// unfinished, "+" merged, and "." has no part of its own.
static const char *fates(enum knowledge knowledge, const struct step *steps)
{
	static struct run run;
	struct activity room[MAX_STEPS];
	run = (struct run){ 0 };
	struct activities *set = activities_create(note_end, &run);
	if (knowledge == FROM_START)
		activities_note_new_process(set, 0);
	for (int pass = knowledge == ONLINE; pass < 2; pass++) {
		for (run.now = 0; steps[run.now].name; run.now++)
			feed(set, &run, &steps[run.now], &room[run.now]);
		if (pass == 0)
			activities_rewind(set);
	}
	activities_destroy(set);
	return run.fates;
}

static void an_id_pairs_across_threads_but_not_across_processes_or_names(void **state)
{
	assert_string_equal(fates(ONLINE, STEPS(START(1, 7), START(1, 8), STOP(2, 7), STOP(1, 8, .process = 1))),
			    "a>a?");
	assert_string_equal(fates(ONLINE, STEPS(START(1, 7), { "Web", "HeadersStop", .thread = 1, 7 })), ">?");
}

static void opcodes_pair_events_whose_names_differ_but_only_by_id(void **state)
{
	struct step steps[MAX_STEPS] = { { "Web", "LoopBegin", 1, 7, .opcode = OPCODE_START },
					 { "Web", "LoopEnd", 1, 7, .opcode = OPCODE_STOP } };
	assert_string_equal(fates(FROM_START, steps), "aa");
	steps[0].id = steps[1].id = 0;
	assert_string_equal(fates(FROM_START, steps), "??");
}

static void a_repeated_id_pairs_only_while_it_is_open_once(void **state)
{
	assert_string_equal(
		fates(ATTACHED, STEPS(START(1, 7), START(1, 7), STOP(2, 7), STOP(2, 7), START(1, 7), STOP(2, 7))),
		"????ee");
}

static void a_stop_that_no_start_explains_puts_only_the_earlier_starts_in_doubt(void **state)
{
	assert_string_equal(fates(ONLINE, STEPS(START(1, 7), START(1, 8), STOP(2), START(1, 9), STOP(2, 8))), "?b?>b");
}

static void after_a_loss_only_ids_pair(void **state)
{
	assert_string_equal(fates(FROM_START, STEPS(START(1), STOP(1), START(1, 7), START(1, 8), LOSS, STOP(2, 7))),
			    "??c?.c");
	assert_string_equal(fates(ONLINE, STEPS(START(1, 7), LOSS, START(1, 7), STOP(2, 7))), "?.cc");
}

static void a_start_that_is_alone_pairs_only_in_a_process_that_is_known_from_its_beginning(void **state)
{
	const struct step *steps = STEPS(START(1), STOP(2), START(2), START(2), STOP(1), STOP(2), START(1, 7), STOP(2));
	assert_string_equal(fates(FROM_START, steps), "aa????gg");
	assert_string_equal(fates(ATTACHED, steps), "????????");
	assert_string_equal(fates(FROM_START, STEPS(START(1), STOP(2), STOP(2))), "???");
}

static void the_thread_pairs_only_a_kind_that_never_leaves_its_thread(void **state)
{
	assert_string_equal(fates(ATTACHED, STEPS(STOP(1), START(1), STOP(2), START(2, 7), STOP(1), STOP(2, 8))),
			    "?b?dbd");
	assert_string_equal(fates(ATTACHED, STEPS(START(1), START(2), STOP(1), STOP(2), START(1), STOP(2))), "??????");
	assert_string_equal(fates(ATTACHED, STEPS(START(1), START(1), STOP(2), STOP(1))), "????");
	assert_string_equal(fates(ATTACHED, STEPS(COMMAND_START(1), COMMAND_STOP(1))), "??");
}

static void a_command_of_npgsql_ends_with_its_span(void **state)
{
	assert_string_equal(fates(ONLINE, STEPS(COMMAND_START(1, 1), SPAN("ActivityStart", "x", 1, 2, 1),
						COMMAND_START(1, 3), SPAN("ActivityStart", "y", 1, 4, 3),
						COMMAND_STOP(2), SPAN("ActivityStop", "y", 1))),
			    ">+c+.c");
	// Its reader was not disposed.
	assert_string_equal(
		fates(ONLINE, STEPS(COMMAND_START(1, 1), SPAN("ActivityStart", "x", 1, 2, 1), COMMAND_STOP(2))), "?+.");
	// The span is not the command's child.
	assert_string_equal(fates(ONLINE, STEPS(COMMAND_START(1, 1), SPAN("ActivityStart", "x", 1, 2),
						SPAN("ActivityStop", "x", 2))),
			    ">bb");
}

static void a_command_id_outranks_the_activity_id(void **state)
{
	assert_string_equal(fates(ONLINE, STEPS(ENTITIES("Activity2Start", "CommandId", "x", 1, 7),
						ENTITIES("Activity2Start", "CommandId", "y", 1, 7),
						ENTITIES("Activity2Stop", "CommandId", "z", 1, 7),
						ENTITIES("Activity2Stop", "CommandId", "y", 1, 7))),
			    ">b?b");
	// rec-trace 0.1.0 asked for it only in the stop.
	assert_string_equal(fates(ONLINE, STEPS(ENTITIES("Activity2Start", "IsAsync", "True", 1, 7),
						ENTITIES("Activity2Stop", "CommandId", "x", 2, 7))),
			    "aa");
}

static void count_unpaired(void *count, struct activity *activity, enum activity_outcome outcome)
{
	*(size_t *)count += outcome == ACTIVITY_UNPAIRED && activity->start_ns == 0;
}

static void a_full_set_gives_up_its_oldest(void **state)
{
	struct event_schema schema = { "Web", .name = "RequestStart" };
	CLEANUP(freep) struct event_description *description = event_describe(&schema);
	CLEANUP(freep) struct activity *started = xcalloc(ACTIVITIES_MAX_OPEN + 1, sizeof(*started));
	size_t given_up = 0;
	struct activities *set = activities_create(count_unpaired, &given_up);
	for (uint32_t i = 0; i <= ACTIVITIES_MAX_OPEN; i++) {
		assert_int_equal(given_up, 0);
		activities_start(set, &(struct keyed_event){ i, .thread_key = i, .description = description },
				 &started[i]);
	}
	assert_int_equal(given_up, 1);
	activities_destroy(set);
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
		cmocka_unit_test(an_id_pairs_across_threads_but_not_across_processes_or_names),
		cmocka_unit_test(opcodes_pair_events_whose_names_differ_but_only_by_id),
		cmocka_unit_test(a_repeated_id_pairs_only_while_it_is_open_once),
		cmocka_unit_test(a_stop_that_no_start_explains_puts_only_the_earlier_starts_in_doubt),
		cmocka_unit_test(after_a_loss_only_ids_pair),
		cmocka_unit_test(a_start_that_is_alone_pairs_only_in_a_process_that_is_known_from_its_beginning),
		cmocka_unit_test(the_thread_pairs_only_a_kind_that_never_leaves_its_thread),
		cmocka_unit_test(a_command_of_npgsql_ends_with_its_span),
		cmocka_unit_test(a_command_id_outranks_the_activity_id),
		cmocka_unit_test(a_full_set_gives_up_its_oldest),
		cmocka_unit_test(the_runtimes_own_starts_are_no_activities),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
