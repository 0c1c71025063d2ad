// The metric native-live, its rule, and the growth of memory by the counters, on traces whose figures are exact.
#include "analysis/analysis.h"
#include "base/text.h"
#include "events/native_blocks.h"
#include "render/result_output.h"
#include "tests/unit/trace/made_trace.h"
#include "trace/metric.h"

#define MB (UINT64_C(1) << 20)

enum {
	MALLOC = 0x10000,
	RESIZE = 0x11000,
	DECODE = 0x12000,
	LOAD_TYPE = 0x13000,
};

static struct made_trace begin_trace(void)
{
	static const char *const functions[][2] = { { "libc.so.6", "malloc" },
						    { "Shop.dll", "Shop.Images.Resize()" },
						    { "Shop.dll", "Shop.Images.Decode()" },
						    { "libcoreclr.so", "LoadType" } };
	struct made_trace made = made_trace_begin("1000000");
	for (uint64_t i = 0; i < ARRAY_SIZE(functions); i++) {
		uint64_t start = MALLOC + 0x1000 * i;
		universal_put_mapping(&made.payload, i + 1, start, start + 0x1000, 0, functions[i][0], 0);
		made_event(&made, &universal_mapping, NO_STACK);
		universal_put_symbol(&made.payload, i + 1, i + 1, start, start + 0x1000, functions[i][1]);
		made_event(&made, &universal_symbol, NO_STACK);
	}
	return made;
}

static void allocate(struct made_trace *made, struct native_alloc_event block, uint64_t caller)
{
	native_alloc_event_put(&made->payload, &block);
	made_event(made, &own_native_alloc, STACK(MALLOC, caller));
}

static void release(struct made_trace *made, uint64_t id, uint64_t size)
{
	native_free_event_put(&made->payload, &(struct native_free_event){ id, size });
	made_event(made, &own_native_free, NO_STACK);
}

static void add_weight(void *total, const struct trace_sample *sample)
{
	*(uint64_t *)total += sample->weight;
}

static uint64_t live_bytes(struct made_trace *made, struct scope_options options)
{
	struct metric metric;
	struct error err;
	uint64_t total = 0;
	made_scope(made, options);
	assert_int_equal(metric_find(made->trace, "native-live", &metric, &err), 0);
	MADE_SCAN(scan, made);
	metric_listen(&scan, &metric, add_weight, &total);
	made_scan_run(&scan);
	return total;
}

static void a_block_counts_if_the_scope_has_its_allocation_and_ends_before_its_free(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_trace();
	allocate(&made, (struct native_alloc_event){ 1, 10, .weight = 1 }, RESIZE);
	allocate(&made, (struct native_alloc_event){ 2, 10, .weight = 20 }, RESIZE);
	made.ms = 100;
	allocate(&made, (struct native_alloc_event){ 3, 100, 1200, .is_mapping = true }, DECODE);
	allocate(&made, (struct native_alloc_event){ 4, 0, .weight = 4000 }, DECODE); // Damaged.
	made.ms = 200;
	made.tid = 11;
	release(&made, 2, 10);
	release(&made, 3, 75);
	release(&made, 99, 10);
	made.pid = made.tid = 20;
	release(&made, 1, 10);
	made_trace_open(&made);
	assert_int_equal(live_bytes(&made, (struct scope_options){ 0 }), 301);
	assert_int_equal(live_bytes(&made, (struct scope_options){ .thread = "10" }), 301);
	assert_int_equal(live_bytes(&made, (struct scope_options){ .thread = "11" }), 0);
	assert_int_equal(live_bytes(&made, (struct scope_options){ .to_ns = 150 * MS }), 1221);
	assert_int_equal(live_bytes(&made, (struct scope_options){ .from_ns = 50 * MS }), 300);
	assert_int_equal(live_bytes(&made, (struct scope_options){ .root = "Resize" }), 1);
}

// `expected` has a line for each finding, and the text holds `words`.
static void assert_leaks(struct made_trace *made, const char *expected, const char *words)
{
	made_trace_open(made);
	CLEANUP(question_free) struct question question = question_create(analysis_find("diagnose"));
	struct error err;
	assert_int_equal(questions_answer(&question, 1, made->trace, &made->scope, &err), 0);
	CLEANUP(buffer_free) struct buffer text = { 0 };
	const struct result_value *findings = result_get(&question.result.root, "findings");
	for (struct result_value *const *row = findings->items; row && row < findings->items + findings->item_count;
	     row++)
		buffer_printf(&text, "%s %s %.0f MB %s\n", result_get(*row, "kind")->text,
			      result_get(*row, "severity")->text, (double)result_get(*row, "grownBytes")->number / MB,
			      result_get(*row, "function")->text ?: "-");
	assert_string_equal(buffer_string(&text), expected);
	result_write_text(&question.result, &text);
	if (!strstr(buffer_string(&text), words))
		fail_msg("no '%s' in:\n%s", words, buffer_string(&text));
	made_trace_free(made);
}

static void a_leak_goes_on_and_a_warm_up_ends(void **state)
{
	struct made_trace made = begin_trace();
	for (uint64_t i = 0; i < 100; i++, made.ms += 100) {
		allocate(&made, (struct native_alloc_event){ 3 * i + 1, 4096, .weight = MB / 10 }, RESIZE);
		allocate(&made, (struct native_alloc_event){ 3 * i + 2, 4096, .weight = MB / 20 }, LOAD_TYPE);
		if (i < 50)
			allocate(&made, (struct native_alloc_event){ 3 * i + 3, MB, .weight = MB }, DECODE);
	}
	assert_leaks(&made, "native-leak high 10 MB Shop.Images.Resize()\nnative-leak low 50 MB Shop.Images.Decode()\n",
		     "About 2,560 blocks with 10.0 MB stayed allocated, by 100 samples with a standard error of 9.8 %");
}

// Each of the hundred samples stands for 101 blocks.
static void the_report_states_its_standard_error(void **state)
{
	struct made_trace made = begin_trace();
	for (uint64_t i = 0; i < 100; i++, made.ms++)
		allocate(&made, (struct native_alloc_event){ i + 1, 1000, .weight = 101000 }, RESIZE);
	made_trace_open(&made);
	made_scope(&made, (struct scope_options){ 0 });
	CLEANUP(question_free) struct question question = question_create(analysis_find("report"));
	*(const char **)question_parameter(&question, "metric") = "native-live";
	assert_int_equal(questions_answer(&question, 1, made.trace, &made.scope, &(struct error){ 0 }), 0);
	assert_int_equal(result_get(&question.result.root, "errorBytes")->number, 1004987);
	made_trace_free(&made);
}

static void blocks_that_wait_for_a_finalizer_are_no_leak(void **state)
{
	struct made_trace made = begin_trace();
	for (uint64_t i = 1; i <= 100; i++, made.ms += 100) {
		allocate(&made, (struct native_alloc_event){ i, MB, .weight = MB }, RESIZE);
		for (uint64_t id = 1; i == 55 && id <= i; id++)
			release(&made, id, MB);
	}
	assert_leaks(&made, "", "Checked: native-leak");
}

static void put_counter(struct made_trace *made, const char *name, const char *kind, double value)
{
	const struct field fields[] = { { "Name", FIELD_UTF16Z, 0 },
					{ kind, FIELD_DOUBLE, 0 },
					{ "IntervalSec", FIELD_DOUBLE, 0 } };
	text_to_utf16z(&made->payload, name);
	buffer_put(&made->payload, (double[]){ value, 1 }, 2 * sizeof(double));
	made_event(made,
		   &(struct event_schema){ "System.Runtime", "EventCounters", .id = strlen(kind), .fields = fields,
					   .field_count = ARRAY_SIZE(fields) },
		   NO_STACK);
}

// What a second adds. Sizes are megabytes.
struct memory_step {
	double old, young, outside, methods, full_collections;
};

// It grows for the first so many of the seconds.
static struct made_trace grow(struct memory_step step, unsigned growing_s, unsigned total_s)
{
	struct made_trace made = begin_trace();
	for (unsigned second = 0; second <= total_s; second++, made.ms += 1000) {
		double steps = MIN(second, growing_s), heap = (50 + (step.old + step.young) * steps) * MB;
		put_counter(&made, "working-set", "Mean", (heap + (100 + step.outside * steps) * MB) / 1e6);
		put_counter(&made, "gc-heap-size", "Mean", heap / (1 + second % 2) / 1e6);
		put_counter(&made, "gen-2-gc-count", "Increment", step.full_collections);
		put_counter(&made, "gc-committed", "Mean", heap / 1e6);
		put_counter(&made, "gen-2-size", "Mean", step.old * steps * MB);
		put_counter(&made, "methods-jitted-count", "Mean", step.methods * steps);
	}
	return made;
}

#define ASSERT_GROWTH(growing_s, total_s, expected, words, ...)                                                        \
	assert_leaks((struct made_trace[]){ grow((struct memory_step){ __VA_ARGS__ }, growing_s, total_s) }, expected, \
		     words)

static void growth_is_placed_in_the_heap_or_outside_it_with_the_next_profile(void **state)
{
	ASSERT_GROWTH(20, 20, "native-leak high 100 MB -\n", "--profile native-leaks --pid 10", .outside = 5,
		      .young = 1);
	ASSERT_GROWTH(20, 20, "leak high 100 MB -\n", "--profile leaks --pid 10", .old = 5, .full_collections = 1);
	ASSERT_GROWTH(20, 20, "native-leak high 120 MB -\nleak high 100 MB -\n", "from 150.0 MB to 370.0 MB", .old = 5,
		      .outside = 6, .full_collections = 1);
	ASSERT_GROWTH(999, 999, "native-leak high 999 MB -\n", "by 1.0 MB a second", .outside = 1);
	ASSERT_GROWTH(20, 20, "", "Checked: leak, native-leak", .outside = 0.25);
}

static void growth_with_another_explanation_is_low(void **state)
{
	ASSERT_GROWTH(8, 20, "native-leak low 160 MB -\n", "did not keep growing", .outside = 20);
	ASSERT_GROWTH(20, 20, "native-leak low 60 MB -\n", "loading and compiling", .outside = 3, .methods = 200);
	ASSERT_GROWTH(20, 20, "leak low 200 MB -\n", "young objects", .young = 10, .full_collections = 1);
	ASSERT_GROWTH(20, 20, "leak low 200 MB -\n", "No full collection", .old = 10);
	ASSERT_GROWTH(20, 20, "leak low 200 MB -\n", "filling its caches", .old = 10, .methods = 50,
		      .full_collections = 1);
	ASSERT_GROWTH(2, 2, "native-leak low 200 MB -\n", "too short", .outside = 100);
	ASSERT_GROWTH(0, 0, "", "native-leak: It needs --profile native-leaks", .outside = 100);
}

static void growth_that_no_block_explains_is_said_to_be_so(void **state)
{
	struct made_trace made = grow((struct memory_step){ .outside = 5 }, 20, 20);
	allocate(&made, (struct native_alloc_event){ 1, 4096, .weight = 4096 }, RESIZE);
	assert_leaks(&made, "native-leak low 100 MB -\n", "Only 4.0 KB from malloc and mmap");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_block_counts_if_the_scope_has_its_allocation_and_ends_before_its_free),
		cmocka_unit_test(a_leak_goes_on_and_a_warm_up_ends),
		cmocka_unit_test(the_report_states_its_standard_error),
		cmocka_unit_test(blocks_that_wait_for_a_finalizer_are_no_leak),
		cmocka_unit_test(growth_is_placed_in_the_heap_or_outside_it_with_the_next_profile),
		cmocka_unit_test(growth_with_another_explanation_is_low),
		cmocka_unit_test(growth_that_no_block_explains_is_said_to_be_so),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
