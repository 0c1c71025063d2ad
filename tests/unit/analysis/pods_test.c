// --pod as a scope, and pods in answers.
#include "events/own_events.h"
#include "events/pod_path.h"
#include "tests/unit/analysis/asking.h"

#define FIRST_OF_ONE_CONTAINER 20

static void run(struct made_trace *made, uint32_t pid, const char *const *names, unsigned samples)
{
	made->pid = made->tid = pid;
	universal_put_process(&made->payload, pid, "/app/Shop");
	made_event(made, &universal_existing_process, NO_STACK);
	buffer_put(&made->payload, (uint8_t[10]){ 0 }, 10);
	text_to_utf16z(&made->payload, pid < FIRST_OF_ONE_CONTAINER ? "" : "4741f264");
	made_event(made, &own_process_info, NO_STACK);
	for (const char *const *name = names; *name; name++)
		text_to_utf16z(&made->payload, *name);
	if (*names)
		made_event(made, &own_pod, NO_STACK);
	while (samples--)
		made_sample(made, NO_STACK);
}

static struct made_trace make_node(void)
{
	struct made_trace made = made_trace_begin("1000000");
	run(&made, 10, NAMES("shop", "api-1", "app"), 1);
	run(&made, 11, NAMES("shop", "api-1", "proxy"), 2);
	run(&made, 12, NAMES("shop", "api-12", "app"), 4);
	run(&made, 13, NAMES("staging", "api-1", "app"), 8);
	run(&made, 14, NAMES("shop", "api-1", ""), 16);
	run(&made, 15, NAMES(NULL), 32);
	made_trace_open(&made);
	return made;
}

static void a_pattern_selects_whole_names(void **state)
{
	static const struct {
		const char *pattern;
		unsigned samples;
	} cases[] = { { NULL, 63 },	   { "*/*", 31 },	  { "shop/api-1", 19 }, { "shop/api-*", 23 },
		      { "shop/*/app", 5 }, { "shop/api-1/*", 3 }, { "api-1", 27 },	{ "s*/api-12", 4 } };
	CLEANUP(made_trace_free) struct made_trace made = make_node();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		made_scope(&made, (struct scope_options){ .pod = cases[i].pattern });
		CLEANUP(question_free) struct question report = ask(&made, "report");
		assert_int_equal(at(&report, "scope.count")->number, cases[i].samples);
	}
}

static void answers_name_the_pods(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = make_node();
	made_scope(&made, (struct scope_options){ .pod = "shop/*/app" });
	CLEANUP(question_free) struct question report = ask(&made, "report");
	assert_int_equal(at(&report, "scope.pods")->item_count, 2);
	assert_string_equal(at(&report, "scope.pods.1.pod")->text, "api-12");
	assert_int_equal(at(&report, "scope.pods.1.pids.0")->number, 12);
	assert_string_equal(at(&report, "processes.0.namespace")->text, "shop");
	assert_string_equal(at(&report, "processes.0.container")->text, "app");
	assert_string_equal(at(&report, "processes.0.title")->text, "Shop [shop/api-12/app]");
}

static void a_pattern_that_matches_nothing_is_told_what_there_is(void **state)
{
	static const char *const cases[][2] = {
		{ "shop/api", "There are shop/api-1, shop/api-12, staging/api-1. " },
		{ "staging/web", "There is staging/api-1. " },
		{ "shop/api-12/web", "There is shop/api-12/app. " },
		{ "shop/API", "`kubectl get pods" },
		{ "shop//app", "`kubectl get pods" },
		{ "a/b/c/d", "`kubectl get pods" },
		{ "", "`kubectl get pods" },
	};
	CLEANUP(made_trace_free) struct made_trace made = make_node();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(trace_scope_free) struct trace_scope scope = { 0 };
		struct error err;
		assert_true(
			trace_scope_resolve(&scope, made.trace, &(struct scope_options){ .pod = cases[i][0] }, &err));
		assert_int_equal(err.kind, ERROR_INPUT);
		assert_memory_equal(err.remedy, cases[i][1], strlen(cases[i][1]));
	}
}

static void a_containers_first_process_gets_the_name_that_a_later_one_has(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1000000");
	run(&made, 10, NAMES("shop", "api-1", ""), 1);
	run(&made, FIRST_OF_ONE_CONTAINER, NAMES("shop", "api-1", ""), 2);
	run(&made, FIRST_OF_ONE_CONTAINER + 1, NAMES("shop", "api-1", "app"), 4);
	made_trace_open(&made);
	made_scope(&made, (struct scope_options){ .pod = "shop/api-1/app" });
	CLEANUP(question_free) struct question report = ask(&made, "report");
	assert_int_equal(at(&report, "scope.count")->number, 6);
}

static void a_pod_that_ended_before_the_scope_is_not_in_it(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1000000");
	run(&made, 10, NAMES("shop", "api-1", "app"), 1);
	made_event(&made, &universal_process_exit, NO_STACK);
	made.ms = 5;
	run(&made, 11, NAMES("shop", "api-2", "app"), 1);
	made_trace_open(&made);
	made_scope(&made, (struct scope_options){ .from_ns = 2 * MS });
	CLEANUP(question_free) struct question report = ask(&made, "report");
	assert_int_equal(at(&report, "scope.pods")->item_count, 1);
	assert_string_equal(at(&report, "scope.pods.0.pod")->text, "api-2");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_pattern_selects_whole_names),
		cmocka_unit_test(answers_name_the_pods),
		cmocka_unit_test(a_pattern_that_matches_nothing_is_told_what_there_is),
		cmocka_unit_test(a_containers_first_process_gets_the_name_that_a_later_one_has),
		cmocka_unit_test(a_pod_that_ended_before_the_scope_is_not_in_it),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
