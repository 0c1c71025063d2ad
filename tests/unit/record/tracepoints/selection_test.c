#include "record/tracepoints/selection.h"

#include <inttypes.h>

#include "tests/unit/unit.h"

#define TRACEPOINTS "sched:sched_switch\nsched:sched_wakeup\nblock:block_rq_issue\nuser_events:../../escape\n"

// What the text chooses, as "name[filter]/period/window" for each; or "cause | remedy".
static void assert_gives(const char *text, int code, const char *expected)
{
	CLEANUP(catalog_free) struct kernel_event_catalog catalog = { 0 };
	CLEANUP(selection_free) struct event_selection selection = { 0 };
	CLEANUP(buffer_free) struct buffer out = { 0 };
	struct error err;
	catalog_parse(&catalog, TRACEPOINTS);
	assert_int_equal(selection_parse(&selection, text, &catalog, &err), code);
	if (code < 0) {
		assert_int_equal(err.kind, ERROR_INPUT);
		buffer_printf(&out, "%s | %s", err.cause, err.remedy);
		if (!strstr(buffer_string(&out), expected))
			fail_msg("'%s' lacks '%s'", buffer_string(&out), expected);
		return;
	}
	for (const struct selected_event *choice = selection.items; choice < selection.items + selection.count;
	     choice++) {
		buffer_printf(&out, "%s%s", out.size ? " " : "", choice->entry->name);
		if (choice->filter)
			buffer_printf(&out, "[%s]", choice->filter);
		if (choice->period != 1 || choice->stack_window != DEFAULT_STACK_WINDOW)
			buffer_printf(&out, "/%" PRIu64 "/%u", choice->period, choice->stack_window);
	}
	assert_string_equal(buffer_string(&out), expected);
}

static void names_are_taken_as_people_paste_them(void **state)
{
	static const char *const spellings[] = { "sched:sched_switch",
						 " sched : sched_switch ,,\n",
						 "sched/sched_switch",
						 "sched_switch",
						 "SCHED:Sched_Switch",
						 "tracepoint:sched:sched_switch",
						 "/sys/kernel/tracing/events/sched/sched_switch/" };
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		assert_gives(spellings[i], 0, "sched_switch");
	assert_gives("sched_wakeup\nblock_rq_issue cs", 0, "sched_wakeup block_rq_issue context-switches");
}

static void wildcards_choose_every_match(void **state)
{
	assert_gives("sched:*", 0, "sched_switch sched_wakeup");
	assert_gives("*:*_?ssue", 0, "block_rq_issue");
}

static void a_filter_may_hold_commas_and_quoted_brackets(void **state)
{
	assert_gives("sched:sched_switch [prev_comm ~ \"a,[bc]*\"],cs", 0,
		     "sched_switch[prev_comm ~ \"a,[bc]*\"] context-switches");
}

static void an_event_named_twice_gets_what_either_asks_for(void **state)
{
	assert_gives("sched_switch[a > 1],sched_switch[b > 1]", 0, "sched_switch[(a > 1) || (b > 1)]");
	assert_gives("sched_switch[a > 1],sched:*", 0, "sched_switch sched_wakeup");
}

static void terms_set_period_and_stack(void **state)
{
	assert_gives("faults/period=100,stack=0/,cs/period=5,cpu-clock", 0,
		     "page-faults/100/0 context-switches/5/8192 cpu-clock/1000000/8192");
	assert_gives("sched/sched_switch/stack=64/[a > 1]", 0, "sched_switch[a > 1]/1/64");
}

static void an_unknown_name_gets_the_nearest(void **state)
{
	assert_gives("sched:sched_swich", -ENOENT, "Did you mean sched:sched_switch");
	assert_gives("kmem:block_rq_issue", -ENOENT, "Did you mean block:block_rq_issue");
	assert_gives("sched", -ENOENT, "write 'sched:*'");
	assert_gives("user_events:*", -ENOENT, "once it has registered them");
}

static void nonsense_is_refused(void **state)
{
	assert_gives(" , ", -EINVAL, "the list is empty");
	assert_gives(":x", -EINVAL, "expected the name");
	assert_gives("sched_switch[a == \"]", -EINVAL, "closing bracket");
	assert_gives("sched_switch[a]b", -EINVAL, "cannot read the end");
	assert_gives("sched_switch/period=2/", -EINVAL, "only software events");
	assert_gives("cs[a > 1]", -EINVAL, "only tracepoints");
	assert_gives("cs/period=0/", -EINVAL, "above 0");
	assert_gives("cs/period=1k/", -EINVAL, "whole number");
	assert_gives("cs/freq=1/", -EINVAL, "only period=N");
	assert_gives("cs/stack=99999/", -EINVAL, "at most 32768");
	assert_gives("cpu-clock/period=100/", -EINVAL, "nanoseconds");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_are_taken_as_people_paste_them),
		cmocka_unit_test(wildcards_choose_every_match),
		cmocka_unit_test(a_filter_may_hold_commas_and_quoted_brackets),
		cmocka_unit_test(an_event_named_twice_gets_what_either_asks_for),
		cmocka_unit_test(terms_set_period_and_stack),
		cmocka_unit_test(an_unknown_name_gets_the_nearest),
		cmocka_unit_test(nonsense_is_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
