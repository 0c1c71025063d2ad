#include "tests/unit/unit.h"

#include <string.h>

#include "events/gap_notes.h"

static void assert_only_note(const struct gaps *gaps, const char *expected)
{
	CLEANUP(gap_notes_free) struct gap_notes notes = gap_notes_make(gaps);
	assert_int_equal(notes.count, 1);
	assert_string_equal(notes.items[0].text, expected);
}

static void assert_words(struct gap gap, const char *expected)
{
	CLEANUP(gaps_free) struct gaps gaps = { 0 };
	gaps_add(&gaps, &gap);
	assert_only_note(&gaps, expected);
}

static void details_go_into_the_words(void **state)
{
	assert_words((struct gap){ GAP_PERF_UNAVAILABLE, .cause = "no permission", .remedy = "Run with sudo." },
		     "The trace has .NET events only: no permission. Run with sudo.");
	assert_words((struct gap){ GAP_PERF_UNAVAILABLE, .cause = "no permission", .remedy = "" },
		     "The trace has .NET events only: no permission.");
	assert_words((struct gap){ GAP_TRACEPOINTS_REFUSED, .count = 2, .total = 9, .cause = "it is locked" },
		     "2 of the 9 events that a wildcard chose were left out. For one, it is locked.");
	assert_words((struct gap){ GAP_RINGS_OVER_BUFFERSIZE, .bytes = 2 << 20, .count = 8 },
		     "The kernel's buffers took 2048 KB, which is more than --buffersize: they cannot be smaller for "
		     "these events on 8 CPUs.");
	assert_words((struct gap){ GAP_PROVIDER_IDLE, .provider = "P", .keywords = 0x8c00, .level = 4 },
		     "Provider P gave no events: nothing happened that keywords 0x8C00 select at level 4, unless the "
		     "event was over 64 KB, which a runtime drops.");
	assert_words((struct gap){ GAP_PERF_MAP_STALE, .pid = 12 },
		     "The perf map of process 12 was ignored: it is older than the process.");
	assert_words((struct gap){ GAP_TRIGGER_SAW_SHORTER_PAUSES, .subject = "gc-pause>1s", .peak = 12.34e6 },
		     "Trigger gc-pause>1s never fired: the longest pause was 12.3 ms.");
	assert_words((struct gap){ GAP_TRIGGER_SAW_LOWER_LOAD, .subject = "cpu>90%", .peak = 41.7 },
		     "Trigger cpu>90% never fired: the highest load was 42 %.");
	assert_words((struct gap){ GAP_TRIGGER_SAW_OTHER_EVENTS, .subject = "event:P/Tik", .provider = "P",
				   .suggestion = "Tick" },
		     "Trigger event:P/Tik never fired: P gave events, but none of that name. Did you mean Tick?");
	assert_words((struct gap){ GAP_TRIGGER_HELD_OFF, .subject = "exit", .count = 1 },
		     "Trigger exit fired 1 more time in an incident that already had its dump.");
	assert_words((struct gap){ GAP_TRIGGER_HELD_OFF, .subject = "exit", .count = 2 },
		     "Trigger exit fired 2 more times in an incident that already had its dump.");
}

static void a_detail_is_neither_a_placeholder_nor_a_terminal_command(void **state)
{
	assert_words((struct gap){ GAP_TOO_MANY_SYMBOLS, .subject = "/{x}%s\x1b[2J" },
		     "/{x}%s\\x1b[2J has more symbols than the limit, so some frames have no names.");
}

static void every_kind_makes_a_sentence_even_without_details(void **state)
{
	for (enum gap_kind kind = 0; kind < GAP_KIND_COUNT; kind++) {
		CLEANUP(gaps_free) struct gaps gaps = { 0 };
		gaps_add(&gaps, &(struct gap){ .kind = kind });
		CLEANUP(gap_notes_free) struct gap_notes notes = gap_notes_make(&gaps);
		assert_int_equal(notes.count, 1);
		assert_int_equal(notes.items[0].kind, kind);
		const char *text = notes.items[0].text;
		assert_null(strpbrk(text, "{}"));
		assert_int_equal(text[strlen(text) - 1], '.');
	}
}

static void processes_share_one_note(void **state)
{
#define SUSPENDED "While the recorder was suspended, .NET events may have been missed in "
	const char *const expected[] = {
		[1] = SUSPENDED "app (1).",
		[2] = SUSPENDED "app (1) and app (2).",
		[5] = SUSPENDED "app (1), app (2), app (3), app (4) and app (5).",
		[8] = SUSPENDED "app (1), app (2), app (3), app (4), app (5) and 3 more.",
	};
	CLEANUP(gaps_free) struct gaps gaps = { 0 };
	for (size_t pid = 1; pid < ARRAY_SIZE(expected); pid++) {
		gaps_add(&gaps, &(struct gap){ GAP_RECORDER_SUSPENDED, .pid = pid, .process_name = "app" });
		if (expected[pid])
			assert_only_note(&gaps, expected[pid]);
	}
}

static void advice_on_loss_comes_first_and_once(void **state)
{
	CLEANUP(gaps_free) struct gaps gaps = { 0 };
	gaps_add(&gaps, &(struct gap){ .kind = GAP_RING_SHORTENED });
	gaps_add(&gaps, &(struct gap){ GAP_LOST_IN_RECORDER, SOURCE_CPU, .count = 1 });
	gaps_add(&gaps, &(struct gap){ GAP_LOST_IN_KERNEL, SOURCE_USER_EVENTS, .count = 1 });
	gaps_add(&gaps, &(struct gap){ GAP_LOST_IN_KERNEL, SOURCE_WAITS, .count = 1 });
	CLEANUP(gap_notes_free) struct gap_notes notes = gap_notes_make(&gaps);
	assert_int_equal(notes.count, 3);
	assert_non_null(strstr(notes.items[0].text, "Give a larger --buffersize"));
	assert_int_equal(notes.items[1].kind, GAP_LOST_IN_RECORDER);
	assert_int_equal(notes.items[2].kind, GAP_RING_SHORTENED);
}

// Adds `count` distinct gaps that alternate between two kinds. `ending` is the note that stands for those not shown.
static void assert_shown(enum gap_kind even, enum gap_kind odd, size_t count, size_t shown, const char *ending)
{
	CLEANUP(gaps_free) struct gaps gaps = { 0 };
	for (size_t i = 0; i < count; i++)
		gaps_add(&gaps, &(struct gap){ i % 2 ? odd : even, .pid = i + 1, .count = i + 1 });
	CLEANUP(gap_notes_free) struct gap_notes notes = gap_notes_make(&gaps);
	assert_int_equal(notes.count, shown + (ending != NULL));
	if (ending)
		assert_string_equal(notes.items[shown].text, ending);
}

static void only_the_first_examples_are_shown(void **state)
{
	const char *more = "More files or processes were skipped like these.";
	assert_shown(GAP_TOO_MANY_THREADS, GAP_TOO_MANY_MAPPINGS, 6, 6, NULL);
	assert_shown(GAP_TOO_MANY_THREADS, GAP_TOO_MANY_MAPPINGS, 7, 6, more);
	assert_shown(GAP_TOO_MANY_THREADS, GAP_TOO_MANY_THREADS, 7, 6, more);
	assert_shown(GAP_TOO_MANY_THREADS, GAP_TOO_MANY_MAPPINGS, 500, 6, more);
}

static void the_list_of_notes_is_bounded_and_says_so(void **state)
{
	const char *further = "Further notes were left out.";
	assert_shown(GAP_SYMBOLS_LATE, GAP_TRIGGER_HELD_OFF, 32, 32, NULL);
	assert_shown(GAP_SYMBOLS_LATE, GAP_TRIGGER_HELD_OFF, 33, 32, further);
	assert_shown(GAP_SYMBOLS_LATE, GAP_SYMBOLS_LATE, 33, 32, further);
	assert_shown(GAP_SYMBOLS_LATE, GAP_TRIGGER_HELD_OFF, 500, 32, further);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(details_go_into_the_words),
		cmocka_unit_test(a_detail_is_neither_a_placeholder_nor_a_terminal_command),
		cmocka_unit_test(every_kind_makes_a_sentence_even_without_details),
		cmocka_unit_test(processes_share_one_note),
		cmocka_unit_test(advice_on_loss_comes_first_and_once),
		cmocka_unit_test(only_the_first_examples_are_shown),
		cmocka_unit_test(the_list_of_notes_is_bounded_and_says_so),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
