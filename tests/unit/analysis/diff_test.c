#include "analysis/analysis.h"
#include "analysis/noise.h"
#include "tests/unit/random.h"
#include "tests/unit/trace/made_trace.h"

// So many samples of each function, as leaves without callers, in a trace of that length.
static struct made_trace profile_of(const char *period_ns, uint64_t length_ms, const char *path,
				    const char *const *names, const unsigned *counts)
{
	struct made_trace made = made_trace_begin(period_ns);
	made_module(&made, 1, path, names);
	made.ms = length_ms;
	for (uint64_t i = 0; names[i]; i++)
		for (unsigned j = 0; j < counts[i]; j++)
			made_sample(&made, STACK(0x1000 + 0x100 * i));
	made_trace_open(&made);
	return made;
}

#define COUNTS(...) ((const unsigned[]){ __VA_ARGS__ })

static struct question compare(struct made_trace *before, struct made_trace *after, const char *per, double limit)
{
	struct question question = question_create(analysis_find("diff"));
	*(const char **)question_parameter(&question, "per") = per;
	*(struct percent_parameter *)question_parameter(&question, "fail-above") =
		(struct percent_parameter){ true, limit };
	struct error err;
	assert_int_equal(question.analysis->take_baseline(question.state, before->trace, &before->scope, &err), 0);
	assert_int_equal(questions_answer(&question, 1, after->trace, &after->scope, &err), 0);
	return question;
}

// Each row is its short name, its samples before and after, and ~ if that is noise.
static void assert_table(const struct question *question, const char *key, const char *expected)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	const struct result_value *rows = result_get(&question->result.root, key);
	for (size_t i = 0; i < rows->item_count; i++) {
		const struct result_value *row = rows->items[i];
		buffer_printf(&text, "%s%s %d %d%s", i ? ", " : "", result_get(row, "shortName")->text,
			      (int)result_get(row, "samplesBefore")->number,
			      (int)result_get(row, "samplesAfter")->number,
			      result_get(row, "withinNoise")->number ? " ~" : "");
	}
	assert_string_equal(buffer_string(&text), expected);
}

static void length_and_rate_are_no_change_but_growth_is(void **state)
{
	const char *const *names = NAMES("same", "grown", "gone", "fresh");
	CLEANUP(made_trace_free)
	struct made_trace before = profile_of("1000000", 1000, "a", names, COUNTS(600, 200, 200, 0));
	CLEANUP(made_trace_free)
	struct made_trace after = profile_of("4000000", 8000, "b", names, COUNTS(1200, 800, 0, 3));
	CLEANUP(question_free) struct question failed = compare(&before, &after, NULL, 19);
	assert_table(&failed, "functions", "grown 200 800, fresh 0 3 ~, same 600 1200 ~, gone 200 0");
	assert_table(&failed, "new", "fresh 0 3 ~");
	assert_table(&failed, "vanished", "gone 200 0");
	const struct result_value *grown = result_get(&failed.result.root, "functions")->items[0];
	assert_int_equal(result_get(grown, "change")->number, 3000 * MS);
	assert_float_equal(result_get(grown, "growth")->real, 0.2, 1e-6);
	assert_true(failed.result.fails_check);
	CLEANUP(question_free) struct question passed = compare(&before, &after, NULL, 21);
	assert_false(passed.result.fails_check);
	CLEANUP(question_free) struct question as_runs = compare(&before, &after, "run", 700);
	assert_true(as_runs.result.fails_check);
}

static void a_few_samples_fail_no_limit(void **state)
{
	CLEANUP(made_trace_free) struct made_trace before = profile_of("1000000", 100, "a", NAMES("f"), COUNTS(4));
	CLEANUP(made_trace_free) struct made_trace after = profile_of("1000000", 100, "a", NAMES("f"), COUNTS(12));
	CLEANUP(question_free) struct question question = compare(&before, &after, NULL, 0);
	assert_false(question.result.fails_check);
}

static void the_compilers_numbers_do_not_matter(void **state)
{
	CLEANUP(made_trace_free)
	struct made_trace before = profile_of("1000000", 1000, "/a/App.dll",
					      NAMES("A.B+<Load>d__1.MoveNext()", "A.B+<>c.<Run>b__2_0()",
						    "A.B+<>c__DisplayClass2_0.<Run>b__1()",
						    "A.Box`1[A.B+<Load>d__1].Go()", "A.B.Add(int32)", "A.B.Add(int64)"),
					      COUNTS(10, 20, 30, 40, 60, 70));
	CLEANUP(made_trace_free)
	struct made_trace after = profile_of("1000000", 1000, "/b/App.dll",
					     NAMES("A.B.Add(int64)", "A.B.Add(int32)", "A.Box`1[A.B+<Load>d__7].Go()",
						   "A.B+<>c.<Run>b__5_1()", "A.B+<Load>d__7.MoveNext()"),
					     COUNTS(75, 64, 43, 52, 11));
	CLEANUP(question_free) struct question question = compare(&before, &after, NULL, 0);
	assert_table(
		&question, "functions",
		"B.Add 70 75 ~, B.Add 60 64 ~, Box<B.<Load>d__7>.Go 40 43 ~, B.Run lambda 50 52 ~, B.Load 10 11 ~");
}

static void a_compilers_copy_is_the_same_function(void **state)
{
	CLEANUP(made_trace_free) struct made_trace before = profile_of("1", 1, "a", NAMES("parse.isra.0"), COUNTS(5));
	CLEANUP(made_trace_free) struct made_trace after = profile_of("1", 1, "b", NAMES("parse"), COUNTS(5));
	CLEANUP(question_free) struct question question = compare(&before, &after, NULL, 0);
	assert_table(&question, "functions", "parse 5 5 ~");
}

// Samples come at the same rate on both sides. Returns in how many of 1,000 comparisons a function was marked.
static int count_false_alarms(double after_seconds, bool has_heavy_tail)
{
	struct random random = random_from_seed();
	struct noise_test test = { { 1, after_seconds }, .sum_count = 20 };
	int alarms = 0;
	for (int round = 0; round < 1000; round++) {
		struct noisy_sum sums[20][2] = { 0 };
		for (int i = 0; i < 1000; i++) {
			uint64_t weight = has_heavy_tail ? 100000 / (1 + random_below(&random, 1000)) : 1;
			size_t function = random_below(&random, 1 + random_below(&random, test.sum_count));
			bool is_after = random_below(&random, 1000) >= 1000 / (1 + after_seconds);
			noisy_sum_add(&sums[function][is_after],
				      noisy_sum_of(&(struct trace_sample){ .weight = weight }));
		}
		bool is_marked = false;
		for (size_t i = 0; i < test.sum_count; i++)
			is_marked |= !change_is_noise(&test, sums[i]);
		alarms += is_marked;
	}
	return alarms;
}

static void chance_alone_seldom_marks_a_change(void **state)
{
	assert_in_range(count_false_alarms(1, false), 0, 10);
	assert_in_range(count_false_alarms(19, false), 0, 10);
	assert_in_range(count_false_alarms(1, true), 0, 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(length_and_rate_are_no_change_but_growth_is),
		cmocka_unit_test(a_few_samples_fail_no_limit),
		cmocka_unit_test(the_compilers_numbers_do_not_matter),
		cmocka_unit_test(a_compilers_copy_is_the_same_function),
		cmocka_unit_test(chance_alone_seldom_marks_a_change),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
