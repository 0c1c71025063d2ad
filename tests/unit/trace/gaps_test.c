#include "base/text.h"
#include "events/gap_event.h"
#include "tests/unit/trace/made_trace.h"

static void made_gap(void *made_trace, const struct buffer *payload)
{
	struct made_trace *made = made_trace;
	buffer_put(&made->payload, payload->data, payload->size);
	made_event(made, &own_gap, NO_STACK);
}

static void a_gap_that_changes_is_written_again_and_read_once(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	CLEANUP(gaps_free) struct gaps gaps = { 0 };
	struct gap gap = { GAP_RECORDER_SUSPENDED, .pid = 7, .process_name = "shop", .from_ns = 1500 * MS };
	gaps_add(&gaps, &(struct gap){ .kind = GAP_SYMBOLS_LATE, .count = 3 });
	gaps_add(&gaps, &gap);
	gap_events_for_each(&gaps, 0, 1000 * MS, UINT64_MAX, made_gap, &made);
	uint64_t revision = gaps.revision;
	gaps_add(&gaps, &gap);
	assert_int_equal(gaps.revision, revision);
	gap.until_ns = 3000 * MS;
	gaps_add(&gaps, &gap);
	gap_events_for_each(&gaps, revision, 1000 * MS, UINT64_MAX, made_gap, &made);
	made_trace_open(&made);

	const struct trace_contents *contents = trace_contents(made.trace);
	assert_int_equal(contents->event_count, 3);
	assert_int_equal(contents->gap_count, 2);
	assert_true(contents->lost_is_lower_bound);
	const struct trace_gap *read = &contents->gaps[0];
	assert_string_equal(read->kind, "recorder-suspended");
	assert_int_equal(read->pid, 7);
	assert_int_equal(read->from_ns, 500 * MS);
	assert_int_equal(read->until_ns, 2000 * MS);
	assert_non_null(strstr(read->text, "shop (7) between 0.50 s and 2.00 s"));
	assert_false(contents->gaps[1].is_uncounted);
	assert_int_equal(contents->gaps[1].count, 3);
}

static void a_trace_has_only_the_gaps_that_bear_on_its_time(void **state)
{
	static const struct gap outside[] = {
		{ GAP_SOCKET_DENIED, .pid = 1, .from_ns = 10, .until_ns = 99 },
		{ GAP_SOCKET_DENIED, .pid = 2, .from_ns = 201 },
		{ GAP_SOCKET_DENIED, .pid = 3, .process_gone_ns = 99 },
	};
	static const struct gap inside[] = {
		{ GAP_SOCKET_DENIED, .pid = 4 },
		{ GAP_SOCKET_DENIED, .pid = 5, .from_ns = 10, .until_ns = 101 },
		{ GAP_SOCKET_DENIED, .pid = 6, .from_ns = 199, .process_gone_ns = 300 },
	};
	for (size_t i = 0; i < ARRAY_SIZE(inside); i++) {
		assert_false(gap_bears_on(&outside[i], 100, 200));
		assert_true(gap_bears_on(&inside[i], 100, 200));
	}
}

static void a_kind_of_a_later_release_is_shown_by_its_words(void **state)
{
	static const struct field fields[] = { { "Kind", FIELD_UTF16Z, 0 },
					       { "Novel", FIELD_U8, 0 },
					       { "Uncounted", FIELD_BOOL32, 0 },
					       { "Text", FIELD_UTF16Z, 0 } };
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1");
	text_to_utf16z(&made.payload, "solar-flare");
	buffer_u8(&made.payload, 9);
	buffer_u32(&made.payload, true);
	text_to_utf16z(&made.payload, "The sun was at fault.");
	made_event(&made,
		   &(struct event_schema){ PROVIDER_OWN, "Gap", .fields = fields, .field_count = ARRAY_SIZE(fields) },
		   NO_STACK);
	made_trace_open(&made);

	const struct trace_contents *contents = trace_contents(made.trace);
	assert_int_equal(contents->gap_count, 1);
	assert_string_equal(contents->gaps[0].kind, "solar-flare");
	assert_string_equal(contents->gaps[0].text, "The sun was at fault.");
	assert_true(contents->has_uncounted_gap);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_gap_that_changes_is_written_again_and_read_once),
		cmocka_unit_test(a_trace_has_only_the_gaps_that_bear_on_its_time),
		cmocka_unit_test(a_kind_of_a_later_release_is_shown_by_its_words),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
