#include "analysis/analysis.h"
#include "render/result_output.h"
#include "tests/unit/random.h"
#include "tests/unit/trace/made_trace.h"

static const char *const names[] = { "a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "m", NULL };

static struct made_trace lettered_trace(void)
{
	struct made_trace made = made_trace_begin("1000000");
	made_module(&made, 1, "libm", names);
	return made;
}

// A letter for each function, from the root down.
static void add_sample(struct made_trace *made, const char *letters)
{
	size_t depth = strlen(letters);
	CLEANUP(freep) uint64_t *stack = xcalloc(depth + 1, sizeof(*stack));
	for (size_t i = 0; i < depth; i++)
		stack[depth - 1 - i] = 0x1000 + 0x100 * (letters[i] - 'a');
	made_sample(made, stack, depth);
}

// `key` is "callers", "callees" or "tree".
static struct question ask(struct made_trace *made, const char *key, const char *function, size_t top)
{
	struct question question = question_create(analysis_find("report"));
	if (function)
		*(const char **)question_parameter(&question, key) = function;
	else
		*(bool *)question_parameter(&question, key) = true;
	*(size_t *)question_parameter(&question, "top") = top;
	struct error err;
	assert_int_equal(questions_answer(&question, 1, made->trace, &made->scope, &err), 0);
	return question;
}

// Each row is its level, its function and its samples.
static void assert_rows(struct made_trace *made, const char *key, const char *function, size_t top,
			const char *expected)
{
	CLEANUP(question_free) struct question question = ask(made, key, function, top);
	CLEANUP(buffer_free) struct buffer text = { 0 };
	const struct result_value *rows = result_get(&question.result.root, key);
	for (size_t i = 0; i < rows->item_count; i++)
		buffer_printf(&text, "%s%d%s%d", i ? " " : "", (int)result_get(rows->items[i], "level")->number,
			      result_get(rows->items[i], "function")->text,
			      (int)result_get(rows->items[i], "samples")->number);
	assert_string_equal(buffer_string(&text), expected);
}

static void a_recursion_counts_once(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = lettered_trace();
	add_sample(&made, "abbbb");
	add_sample(&made, "cbdbdbde");
	add_sample(&made, "cbde");
	made_trace_open(&made);
	assert_rows(&made, "callers", "libm!b", 0, "1c2 1a1");
	assert_rows(&made, "callees", "libm!b", 0, "1[self]1 1d2 2e2");
	assert_rows(&made, "tree", NULL, 0, "1c2 2b2 3d2 4e2 1a1 2b1");
}

static void what_has_no_row_is_among_the_others(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = lettered_trace();
	for (const char *const *stack = NAMES("ab", "ab", "cb", "db", "b", ""); *stack; stack++)
		add_sample(&made, *stack);
	made_trace_open(&made);
	assert_rows(&made, "callers", "libm!b", 1, "1[no caller]1 1a2 1[others]2");
	assert_rows(&made, "tree", NULL, 1, "1[no stack]1 1a2 2b2 1[others]3");
}

static void assert_adds_up(const struct result_value *rows, size_t first, uint64_t level, uint64_t weight)
{
	uint64_t sum = 0;
	for (size_t i = first; i < rows->item_count && result_get(rows->items[i], "level")->number >= level; i++) {
		if (result_get(rows->items[i], "level")->number > level)
			continue;
		sum += result_get(rows->items[i], "weight")->number;
		assert_adds_up(rows, i + 1, level + 1, result_get(rows->items[i], "weight")->number);
	}
	if (sum || level == 1)
		assert_int_equal(sum, weight);
}

static void every_row_is_the_sum_of_the_rows_below_it(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = lettered_trace();
	struct random random = random_from_seed();
	uint64_t with_a = 0, count = 2000;
	for (size_t i = 0; i < count; i++) {
		char letters[12] = "";
		for (size_t depth = random_below(&random, sizeof(letters)); depth--;)
			letters[depth] = 'a' + random_below(&random, 1 + random_below(&random, 5));
		with_a += strchr(letters, 'a') != NULL;
		add_sample(&made, letters);
	}
	made_trace_open(&made);
	for (const char *const *key = NAMES("callers", "callees", "tree"); *key; key++) {
		bool is_tree = strcmp(*key, "tree") == 0;
		CLEANUP(question_free) struct question question = ask(&made, *key, is_tree ? NULL : "libm!a", 3);
		assert_adds_up(result_get(&question.result.root, *key), 0, 1, (is_tree ? count : with_a) * MS);
	}
}

static void a_long_chain_is_short_in_text_and_still_adds_up(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = lettered_trace();
	for (int i = 0; i < 198; i++)
		add_sample(&made, "abcdefghijkl");
	add_sample(&made, "abcde");
	add_sample(&made, "abcdefm");
	made_trace_open(&made);
	CLEANUP(question_free) struct question question = ask(&made, "callees", "libm!a", 0);
	CLEANUP(buffer_free) struct buffer out = { 0 };
	result_write_text(&question.result, &out);
	assert_string_equal(strstr(buffer_string(&out), " 100.0 %"),
			    " 100.0 %   200.0 ms                   libm!a\n"
			    " 100.0 %   200.0 ms                     libm!b\n"
			    " 100.0 %   200.0 ms                     libm!c\n"
			    " 100.0 %   200.0 ms    0.5 %   0.5 %    ... 6 calls\n"
			    "  99.0 %   198.0 ms                     libm!j\n"
			    "  99.0 %   198.0 ms                     libm!k\n"
			    "  99.0 %   198.0 ms   99.0 %            libm!l\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_recursion_counts_once),
		cmocka_unit_test(what_has_no_row_is_among_the_others),
		cmocka_unit_test(every_row_is_the_sum_of_the_rows_below_it),
		cmocka_unit_test(a_long_chain_is_short_in_text_and_still_adds_up),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
