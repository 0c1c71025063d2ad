#include "analysis/analysis.h"
#include "analysis/command.h"
#include "base/text.h"
#include "render/result_output.h"
#include "tests/unit/trace/made_trace.h"

static struct made_trace one_sample_each_ms(uint64_t count)
{
	struct made_trace made = made_trace_begin("1000000");
	for (made.ms = 0; made.ms < count; made.ms++)
		made_sample(&made, NO_STACK);
	made_trace_open(&made);
	return made;
}

static void a_shell_reads_each_word_back(void **state)
{
	static const char *const cases[][2] = {
		{ "a/b-1.nettrace", "a/b-1.nettrace" },
		{ "", "''" },
		{ "App!Cart.Add(int) $x *", "'App!Cart.Add(int) $x *'" },
		{ "it's", "'it'\\''s'" },
		{ "a\n'\\\xff", "$'a\\012\\047\\134\\377'" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(buffer_free) struct buffer out = { 0 };
		text_put_shell_word(&out, cases[i][0]);
		assert_string_equal(buffer_string(&out), cases[i][1]);
	}
}

static void a_command_keeps_the_scope_unless_it_replaces_it(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = one_sample_each_ms(10);
	made_scope(&made, (struct scope_options){ .process = "10", .from_ns = 3 * MS / 2 });
	MADE_SCAN(scan, &made);
	CLEANUP(freep) char *kept = NEXT_COMMAND(&scan, "report", "--callers", "A.B(int)");
	assert_string_equal(strstr(kept, " --"), " --callers 'A.B(int)' --process 10 --time 0.0015,");
	CLEANUP(freep)
	char *replaced = NEXT_COMMAND(&scan, "events", "--time", time_range_text(made.trace, 0, 10000 * MS).text);
	assert_string_equal(strstr(replaced, " --"), " --time 0,10 --process 10");
	assert_true(text_starts_with(replaced, "rec-trace events /proc/self/fd/"));
}

static void assert_report_holds(struct made_trace *made, const char *text, size_t warning_count)
{
	CLEANUP(question_free) struct question question = question_create(analysis_find("report"));
	CLEANUP(buffer_free) struct buffer out = { 0 };
	struct error err;
	assert_int_equal(questions_answer(&question, 1, made->trace, &made->scope, &err), 0);
	result_write_text(&question.result, &out);
	assert_non_null(strstr(buffer_string(&out), text));
	assert_int_equal(question.result.warnings.item_count, warning_count);
}

static void an_answer_states_its_scope_and_warns_when_it_is_thin(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = one_sample_each_ms(ENOUGH_SAMPLES);
	assert_report_holds(&made, "Scope: the whole trace; samples: 100\n", 0);
	made_scope(&made, (struct scope_options){ .process = "10", .from_ns = MS });
	assert_report_holds(&made, "Scope: process 10, from 1.0 ms to 99.0 ms; samples: 99\nThis is thin", 1);
	made_scope(&made, (struct scope_options){ .from_ns = MS + 1, .to_ns = 2 * MS });
	assert_report_holds(&made, "The scope holds no samples.", 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_shell_reads_each_word_back),
		cmocka_unit_test(a_command_keeps_the_scope_unless_it_replaces_it),
		cmocka_unit_test(an_answer_states_its_scope_and_warns_when_it_is_thin),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
