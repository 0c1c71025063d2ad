#include "tests/unit/unit.h"

#include "events/gaps.h"

static uint64_t clock_at_42(void)
{
	return 42;
}

static void a_gap_gets_a_source_a_time_and_copies_of_its_strings(void **state)
{
	CLEANUP(gaps_free) struct gaps gaps = { .clock_ns = clock_at_42 };
	char name[] = "shop";
	gaps_add(&gaps, &(struct gap){ .kind = GAP_RUNTIME_SILENT, .pid = 7, .process_name = name });
	struct error err = { .cause = "no BTF", .remedy = "Upgrade." };
	gaps_add_error(&gaps, GAP_WAITS_BPF_UNAVAILABLE, -ENOENT, &err);
	gaps_add(&gaps, &(struct gap){ .kind = GAP_RING_SHORTENED, .time_ns = 5 });
	name[0] = err.cause[0] = err.remedy[0] = '\0';

	assert_int_equal(gaps.count, 3);
	assert_string_equal(gaps.items[0].process_name, "shop");
	assert_int_equal(gaps.items[0].source, SOURCE_STREAM);
	assert_int_equal(gaps.items[0].time_ns, 42);
	assert_int_equal(gaps.items[1].source, SOURCE_WAITS);
	assert_int_equal(gaps.items[1].error_number, ENOENT);
	assert_string_equal(gaps.items[1].cause, "no BTF");
	assert_string_equal(gaps.items[1].remedy, "Upgrade.");
	assert_int_equal(gaps.items[2].time_ns, 5);
}

static void a_repeated_gap_keeps_its_first_time(void **state)
{
	CLEANUP(gaps_free) struct gaps gaps = { 0 };
	gaps_add(&gaps, &(struct gap){ .kind = GAP_FILE_NOT_OPENED, .time_ns = 1, .subject = "/a" });
	gaps_add(&gaps, &(struct gap){ .kind = GAP_FILE_NOT_OPENED, .time_ns = 2, .subject = "/b" });
	gaps_add(&gaps, &(struct gap){ .kind = GAP_FILE_NOT_OPENED, .time_ns = 3, .subject = "/a" });
	assert_int_equal(gaps.count, 2);
	assert_int_equal(gaps.items[0].time_ns, 1);
}

static void a_repeated_gap_widens_closes_and_reopens_its_interval(void **state)
{
	static const struct {
		uint64_t from_ns, until_ns, kept_until_ns;
	} steps[] = { { 10, 0, 0 }, { 10, 20, 20 }, { 30, 0, 0 }, { 30, 40, 40 }, { 15, 18, 40 } };
	CLEANUP(gaps_free) struct gaps gaps = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		gaps_add(&gaps, &(struct gap){ .kind = GAP_RECORDER_SUSPENDED,
					       .from_ns = steps[i].from_ns,
					       .until_ns = steps[i].until_ns });
		assert_int_equal(gaps.count, 1);
		assert_int_equal(gaps.items[0].from_ns, 10);
		assert_int_equal(gaps.items[0].until_ns, steps[i].kept_until_ns);
	}
}

static void loss_is_unknown_only_where_events_were_asked_for(void **state)
{
	CLEANUP(gaps_free) struct gaps gaps = { .unrecorded_sources = 1U << SOURCE_STREAM };
	gaps_add(&gaps, &(struct gap){ .kind = GAP_SYMBOLS_LATE });
	gaps_add(&gaps, &(struct gap){ .kind = GAP_SOCKET_DENIED });
	assert_false(gaps_have_uncounted(&gaps));
	gaps_add(&gaps, &(struct gap){ .kind = GAP_OPEN_WAITS_NOT_LISTED });
	assert_true(gaps_have_uncounted(&gaps));
}

static void losses_are_summed_for_each_source(void **state)
{
	CLEANUP(gaps_free) struct gaps gaps = { 0 };
	gaps_add(&gaps, &(struct gap){ .kind = GAP_LOST_IN_KERNEL, .source = SOURCE_CPU, .count = 3 });
	gaps_add(&gaps, &(struct gap){ .kind = GAP_LOST_IN_KERNEL, .source = SOURCE_WAITS, .count = 10 });
	gaps_add(&gaps, &(struct gap){ .kind = GAP_LOST_IN_KERNEL, .source = SOURCE_CPU, .count = 3 });
	assert_int_equal(gaps.count, 2);
	assert_int_equal(gaps.items[0].count, 6);
	assert_int_equal(gaps.items[1].source, SOURCE_WAITS);
	assert_int_equal(gaps.items[1].count, 10);
}

static void every_kind_stays_bounded_and_accounts_for_what_it_omits(void **state)
{
	enum {
		ADDED = 1000
	};
	for (enum gap_kind kind = 0; kind < GAP_KIND_COUNT; kind++) {
		CLEANUP(gaps_free) struct gaps gaps = { 0 };
		for (pid_t pid = 1; pid <= ADDED; pid++)
			gaps_add(&gaps,
				 &(struct gap){ .kind = kind, .source = pid % SOURCE_COUNT, .pid = pid, .count = 1 });
		uint64_t accounted = 0;
		for (size_t i = 0; i < gaps.count; i++)
			accounted += gaps.items[i].count + gaps.items[i].omitted;
		assert_in_range(gaps.count, 1, MAX_SINGLE_GAPS + 1);
		assert_int_equal(accounted, ADDED);
	}
}

static void a_list_can_be_rebuilt_from_its_records(void **state)
{
	CLEANUP(gaps_free) struct gaps first = { 0 };
	CLEANUP(gaps_free) struct gaps second = { 0 };
	for (pid_t pid = 1; pid <= 20; pid++)
		gaps_add(&first, &(struct gap){ .kind = GAP_SOCKET_DENIED, .time_ns = pid, .pid = pid });
	for (size_t i = 0; i < first.count; i++)
		gaps_add(&second, &first.items[i]);
	assert_int_equal(second.count, MAX_NAMED_PROCESSES + 1);
	assert_int_equal(second.items[MAX_NAMED_PROCESSES - 1].pid, MAX_NAMED_PROCESSES);
	assert_int_equal(second.items[MAX_NAMED_PROCESSES].omitted, 20 - MAX_NAMED_PROCESSES);
	assert_int_equal(second.items[MAX_NAMED_PROCESSES].time_ns, MAX_NAMED_PROCESSES + 1);
}

static void every_kind_has_a_name_of_its_own(void **state)
{
	for (enum gap_kind kind = 0; kind < GAP_KIND_COUNT; kind++) {
		assert_non_null(gap_kinds[kind].name);
		for (enum gap_kind earlier = 0; earlier < kind; earlier++)
			assert_string_not_equal(gap_kinds[earlier].name, gap_kinds[kind].name);
	}
}

static bool is_not_7(pid_t pid)
{
	return pid != 7;
}

static void the_gaps_that_were_only_counted_last_until_all_their_processes_have_ended(void **state)
{
	CLEANUP(gaps_free) struct gaps gaps = { .clock_ns = clock_at_42 }, past = { 0 };
	for (pid_t pid = 1; pid <= MAX_NAMED_PROCESSES + 3; pid++)
		gaps_add(&gaps, &(struct gap){ .kind = GAP_DIAGNOSTICS_DISABLED, .pid = pid });
	gaps_add(&gaps, &(struct gap){ .kind = GAP_RUNTIME_REACHED_LATE, .pid = 7 });
	gaps_mark_gone(&gaps, 50, is_not_7);
	gaps_retire(&gaps, 60, &past);
	assert_int_equal(gaps.count, 1);
	assert_int_equal(gaps.items[0].omitted, 3);
	assert_int_equal(gaps.items[0].number, MAX_NAMED_PROCESSES);
	assert_int_equal(past.count, MAX_NAMED_PROCESSES + 1);

	gaps_add(&gaps, &(struct gap){ .kind = GAP_DIAGNOSTICS_DISABLED, .pid = 20 });
	assert_int_equal(gaps.items[1].pid, 20);
}

static void a_growing_count_is_told_once_for_each_stretch_in_which_it_grew(void **state)
{
	CLEANUP(gaps_free) struct gaps gaps = { 0 };
	struct told_count told = { 0 };
	gaps_add_growth(&gaps, GAP_IO_SKIPPED, &told, 3, 10);
	gaps_add_growth(&gaps, GAP_IO_SKIPPED, &told, 3, 20);
	gaps_add_growth(&gaps, GAP_IO_SKIPPED, &told, 8, 0);
	assert_int_equal(gaps.count, 2);
	assert_true(gaps.items[0].count == 3 && gaps.items[0].from_ns == 0 && gaps.items[0].until_ns == 10);
	assert_true(gaps.items[1].count == 5 && gaps.items[1].from_ns == 20 && gaps.items[1].until_ns == 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_gaps_that_were_only_counted_last_until_all_their_processes_have_ended),
		cmocka_unit_test(a_gap_gets_a_source_a_time_and_copies_of_its_strings),
		cmocka_unit_test(a_repeated_gap_keeps_its_first_time),
		cmocka_unit_test(a_repeated_gap_widens_closes_and_reopens_its_interval),
		cmocka_unit_test(loss_is_unknown_only_where_events_were_asked_for),
		cmocka_unit_test(a_growing_count_is_told_once_for_each_stretch_in_which_it_grew),
		cmocka_unit_test(losses_are_summed_for_each_source),
		cmocka_unit_test(every_kind_stays_bounded_and_accounts_for_what_it_omits),
		cmocka_unit_test(a_list_can_be_rebuilt_from_its_records),
		cmocka_unit_test(every_kind_has_a_name_of_its_own),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
