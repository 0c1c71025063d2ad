#include "analysis/analysis.h"
#include "base/text.h"
#include "events/call_events.h"
#include "tests/unit/trace/made_trace.h"

#define MAIN 0x1010
#define ADD 0x1100
#define IN_ADD 0x1110

static struct made_trace begin(void)
{
	struct made_trace made = made_trace_begin("1000000");
	made_module(&made, 1, "/shop", NAMES("main", "add"));
	return made;
}

static void put_call(struct made_trace *made, uint64_t ms, uint64_t stack_pointer)
{
	made->ms = ms;
	text_to_utf16z(&made->payload, "shop!add");
	text_to_utf16z(&made->payload, "");
	buffer_u64(&made->payload, stack_pointer);
}

static void enter(struct made_trace *made, uint64_t ms, uint64_t stack_pointer, const uint64_t *stack, size_t depth)
{
	put_call(made, ms, stack_pointer);
	made_event(made, &own_call_enter, stack, depth);
}

static void leave(struct made_trace *made, uint64_t ms, uint64_t stack_pointer, uint64_t duration_ms)
{
	put_call(made, ms, stack_pointer);
	buffer_u64(&made->payload, duration_ms * MS);
	buffer_u64(&made->payload, duration_ms * MS / 2);
	made_event(made, &own_call_exit, NO_STACK);
}

static void throw(struct made_trace * made, uint64_t ms, const uint64_t *stack, size_t depth)
{
	made->ms = ms;
	memset(buffer_extend(&made->payload, 20), 0, 20);
	made_event(made, RUNTIME_EVENT(80, 1), stack, depth);
}

static const struct result_value *answer(struct made_trace *made, struct question *question)
{
	assert_int_equal(questions_answer(question, 1, made->trace, &made->scope, &(struct error){ 0 }), 0);
	return result_get(&question->result.root, "methods")->items[0];
}

#define ANSWER(name, made)                                                                         \
	CLEANUP(question_free) struct question question = question_create(analysis_find("calls")); \
	const struct result_value *(name) = answer(made, &question)
#define assert_member(record, key, expected) assert_int_equal(result_get(record, key)->number, expected)

static void percentiles_are_of_all_timed_calls(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin();
	for (uint64_t i = 1; i <= 200; i++) {
		enter(&made, 1000 * i, 800, STACK(ADD, MAIN));
		leave(&made, 1001 * i, 800, i);
	}
	enter(&made, 300000, 800, STACK(ADD, MAIN));
	made_trace_open(&made);
	ANSWER(method, &made);
	assert_member(method, "count", 201);
	assert_member(method, "untimed", 1);
	assert_member(method, "totalMs", 20100 * MS);
	assert_member(method, "cpuMs", 10050 * MS);
	assert_member(method, "p50Ms", 100 * MS);
	assert_member(method, "p99Ms", 198 * MS);
	assert_member(result_get(&question.result.root, "slowest")->items[0], "startMs", 200000 * MS);
}

static void recursion_counts_once_in_the_total(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin();
	enter(&made, 0, 800, STACK(ADD, MAIN));
	enter(&made, 1, 700, STACK(ADD, IN_ADD, MAIN));
	leave(&made, 5, 700, 4);
	leave(&made, 10, 800, 10);
	made_trace_open(&made);
	ANSWER(method, &made);
	assert_member(method, "count", 2);
	assert_member(method, "totalMs", 10 * MS);
	assert_int_equal(result_get(&question.result.root, "slowest")->item_count, 1);
}

static void a_call_without_an_exit_lasts_until_its_own_exception(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin();
	enter(&made, 0, 800, STACK(ADD, MAIN));
	throw(&made, 7, STACK(IN_ADD, MAIN));
	throw(&made, 20, STACK(MAIN));
	// Deeper in the stack, so the first may still be running, for all that the stack pointer tells.
	enter(&made, 30, 700, STACK(ADD, MAIN + 1, MAIN));
	throw(&made, 31, STACK(IN_ADD, MAIN + 1, MAIN));
	leave(&made, 32, 700, 2);
	made_trace_open(&made);
	ANSWER(method, &made);
	assert_member(method, "threw", 1);
	assert_member(method, "totalMs", 9 * MS);
}

static void an_exit_alone_is_a_call_and_a_scope_goes_by_the_start(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin();
	leave(&made, 10, 800, 4);
	enter(&made, 20, 800, NO_STACK);
	leave(&made, 40, 800, 20);
	enter(&made, 50, 800, NO_STACK);
	leave(&made, 51, 800, 1);
	made_trace_open(&made);
	made_scope(&made, (struct scope_options){ .from_ns = 5 * MS, .to_ns = 30 * MS });
	ANSWER(method, &made);
	assert_member(method, "count", 2);
	assert_member(method, "totalMs", 24 * MS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(percentiles_are_of_all_timed_calls),
		cmocka_unit_test(recursion_counts_once_in_the_total),
		cmocka_unit_test(a_call_without_an_exit_lasts_until_its_own_exception),
		cmocka_unit_test(an_exit_alone_is_a_call_and_a_scope_goes_by_the_start),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
