// The verbs gc, jit and timeline, and the rules that build on them, on traces with known answers.
#include <math.h>

#include "analysis/analysis.h"
#include "base/text.h"
#include "events/request_events.h"
#include "nettrace-format/runtime_events.h"
#include "render/result_output.h"
#include "tests/unit/analysis/asking.h"

#define MB (UINT64_C(1) << 20)
#define SMALL 0 // These three are reasons.
#define INDUCED 1
#define LARGE 4
#define BACKGROUND 1
#define FOREGROUND 2
#define TIER_0 0x188
#define TIER_1 0x208
#define TIER_OSR 0x288
#define DYNAMIC 0x109
// In the functions of begin_app.
#define IN_BUILD STACK(0x1000, 0x1200)
#define IN_RENDER STACK(0x1100, 0x1200)

static struct made_trace begin_app(void)
{
	struct made_trace made = made_trace_begin("1000000");
	made_module(&made, 1, "/app/Shop.dll", NAMES("Shop.Cart.Build()", "Shop.Page.Render()", "Shop.Program.Main()"));
	return made;
}

static void end_at(struct made_trace *made, uint64_t ms)
{
	made->ms = ms;
	made_event(made, &(struct event_schema){ "Test", "End", .id = 1 }, NO_STACK);
	made_trace_open(made);
}

static void words_event(struct made_trace *made, uint32_t id, uint32_t a, uint32_t b, uint32_t c, uint32_t d)
{
	const uint32_t words[] = { a, b, c, d, 0 };
	buffer_put(&made->payload, words, sizeof(words));
	made_event(made, RUNTIME_EVENT(id, 1), NO_STACK);
}

static void restart(struct made_trace *made)
{
	words_event(made, RUNTIME_GC_RESTART_STOP, 0, 0, 0, 0);
}

static void stop(struct made_trace *made, uint32_t number, uint64_t gen2_bytes)
{
	words_event(made, RUNTIME_GC_STOP, number, 0, 0, 0);
	const uint64_t sizes[8] = { [4] = gen2_bytes, [5] = 7 };
	buffer_put(&made->payload, sizes, sizeof(sizes));
	buffer_put(&made->payload, (uint8_t[30]){ 0 }, 30);
	buffer_u64(&made->payload, 8);
	buffer_u64(&made->payload, 0);
	made_event(made, RUNTIME_EVENT(RUNTIME_GC_HEAP_STATS, 2), NO_STACK);
}

// Generation 0 has 16 free bytes besides, and is empty afterwards.
static void history(struct made_trace *made, uint32_t heap, uint64_t gen0_bytes)
{
	buffer_put(&made->payload, (uint8_t[70]){ 0 }, 70);
	buffer_u32(&made->payload, heap);
	buffer_u64(&made->payload, 0);
	buffer_u32(&made->payload, 1);
	const uint64_t sizes[10] = { gen0_bytes + 16, 6, 10 };
	buffer_put(&made->payload, sizes, sizeof(sizes));
	made_event(made, RUNTIME_EVENT(RUNTIME_GC_PER_HEAP_HISTORY, 3), NO_STACK);
}

static void collect(struct made_trace *made, uint32_t reason, uint64_t pause_ms, const uint64_t *stack, size_t depth)
{
	uint32_t number = made->ms;
	words_event(made, RUNTIME_GC_SUSPEND_START, SUSPEND_FOR_GC, 0, 0, 0);
	buffer_u64(&made->payload, reason);
	made_event(made, RUNTIME_EVENT(RUNTIME_GC_TRIGGERED, 0), stack, depth);
	words_event(made, RUNTIME_GC_START, number, reason == SMALL ? 0 : 2, reason, 0);
	made->ms += pause_ms;
	history(made, 0, 3 * MB);
	history(made, 1, MB);
	stop(made, number, 100);
	restart(made);
}

static void allocate(struct made_trace *made, uint32_t kind, uint32_t bytes, const uint64_t *stack, size_t depth)
{
	buffer_u32(&made->payload, bytes);
	buffer_u32(&made->payload, kind);
	made_event(made, RUNTIME_EVENT(10, 0), stack, depth);
}

static void start_compiling(struct made_trace *made, uint64_t id, const uint64_t *stack, size_t depth)
{
	const uint64_t words[] = { id, 1, UINT64_C(20) << 32, 0 };
	buffer_put(&made->payload, words, sizeof(words));
	made_event(made, RUNTIME_EVENT(RUNTIME_JIT_START, 1), stack, depth);
}

static void load(struct made_trace *made, uint64_t id, const char *name, uint32_t flags, uint64_t version)
{
	const uint64_t words[] = { id, 1, 0x100000 + 0x1000 * made->ms, 64 };
	buffer_put(&made->payload, words, sizeof(words));
	buffer_u32(&made->payload, flags);
	text_to_utf16z(&made->payload, "Made");
	text_to_utf16z(&made->payload, name);
	text_to_utf16z(&made->payload, "void  ()");
	buffer_u16(&made->payload, 0);
	buffer_u64(&made->payload, version);
	made_event(made, RUNTIME_EVENT(RUNTIME_METHOD_LOAD, 2), NO_STACK);
}

static void a_background_collection_shares_its_pauses_and_keeps_its_sizes(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_app();
	made.ms = 10;
	words_event(&made, RUNTIME_GC_SUSPEND_START, SUSPEND_FOR_GC, 0, 0, 0);
	made.ms = 11;
	words_event(&made, RUNTIME_GC_SUSPEND_STOP, 0, 0, 0, 0);
	words_event(&made, RUNTIME_GC_START, 1, 2, SMALL, BACKGROUND);
	made.ms = 13;
	words_event(&made, RUNTIME_GC_START, 2, 1, SMALL, 0);
	stop(&made, 2, 200);
	made.ms = 20;
	restart(&made);
	made.ms = 30;
	words_event(&made, RUNTIME_GC_SUSPEND_START, SUSPEND_FOR_GC_PREPARATION, 0, 0, 0);
	made.ms = 35;
	restart(&made);
	made.ms = 40;
	words_event(&made, RUNTIME_GC_SUSPEND_START, SUSPEND_FOR_GC, 0, 0, 0);
	words_event(&made, RUNTIME_GC_START, 3, 0, SMALL, FOREGROUND);
	history(&made, 0, 3000);
	stop(&made, 3, 300);
	history(&made, 0, 1000);
	made.ms = 42;
	restart(&made);
	stop(&made, 1, 100);
	end_at(&made, 100);

	CLEANUP(question_free) struct question gc = ask(&made, "gc");
	assert_int_equal(at(&gc, "processes.0.pauseMs")->number, 17 * MS);
	assert_string_equal(at(&gc, "collections.0.kind")->text, "background");
	assert_int_equal(at(&gc, "collections.0.pauseMs")->number, 8 * MS);
	assert_int_equal(at(&gc, "collections.0.preparationMs")->number, 2 * MS);
	assert_int_equal(at(&gc, "collections.0.heapBeforeBytes")->number, 1016);
	assert_int_equal(at(&gc, "collections.0.heapAfterBytes")->number, 108);
	assert_int_equal(at(&gc, "collections.1.pauseMs")->number, 7 * MS);
	assert_int_equal(at(&gc, "collections.1.heapBeforeBytes")->type, RESULT_NULL);
	assert_string_equal(at(&gc, "collections.2.kind")->text, "foreground");
	assert_int_equal(at(&gc, "collections.2.heapBeforeBytes")->number, 3016);
	assert_int_equal(at(&gc, "collections.2.heapAfterBytes")->number, 308);
}

static void a_background_collection_that_ends_in_its_first_pause_is_blocking(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_app();
	words_event(&made, RUNTIME_GC_SUSPEND_START, SUSPEND_FOR_GC, 0, 0, 0);
	words_event(&made, RUNTIME_GC_START, 1, 2, SMALL, BACKGROUND);
	made.ms = 50;
	stop(&made, 1, 100);
	restart(&made);
	words_event(&made, RUNTIME_GC_SUSPEND_START, SUSPEND_FOR_GC, 0, 0, 0);
	words_event(&made, RUNTIME_GC_START, 2, 0, SMALL, 0);
	end_at(&made, 100);
	CLEANUP(question_free) struct question gc = ask(&made, "gc");
	assert_string_equal(at(&gc, "collections.0.kind")->text, "blocking");
	assert_int_equal(at(&gc, "collections.0.pauseMs")->number, 50 * MS);
	assert_int_equal(at(&gc, "collections.1.pauseMs")->type, RESULT_NULL);
}

static void the_heaps_growth_gives_the_rate_and_a_scope_cuts_the_pauses(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_app();
	for (uint64_t i = 1; i <= 5; i++) {
		made.ms = 100 * i;
		collect(&made, SMALL, 10, IN_BUILD);
	}
	end_at(&made, 1000);
	CLEANUP(question_free) struct question whole = ask(&made, "gc");
	assert_int_equal(at(&whole, "processes.0.allocatedBytesPerSecond")->number, 40 * MB);
	assert_int_equal(at(&whole, "processes.0.heaps")->number, 2);
	assert_int_equal(at(&whole, "processes.0.pausedShare")->whole, 1000 * MS);
	assert_string_equal(at(&whole, "triggers.0.function")->text, "Shop.Cart.Build()");
	made_scope(&made, (struct scope_options){ .from_ns = 105 * MS, .to_ns = 302 * MS });
	CLEANUP(question_free) struct question part = ask(&made, "gc");
	assert_int_equal(at(&part, "count")->number, 2);
	assert_int_equal(at(&part, "pauseMs")->number, 17 * MS);
}

static void of_many_collections_the_longest_are_kept(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_app();
	for (uint64_t i = 0; i < 20100; i++) {
		words_event(&made, RUNTIME_GC_SUSPEND_START, SUSPEND_FOR_GC, 0, 0, 0);
		words_event(&made, RUNTIME_GC_START, i, 0, SMALL, 0);
		made.ms += i == 20050 ? 9 : 1;
		restart(&made);
	}
	end_at(&made, made.ms);
	CLEANUP(question_free) struct question gc = ask(&made, "gc");
	assert_int_equal(at(&gc, "count")->number, 20100);
	assert_int_equal(at(&gc, "collectionsLeftOut")->number, 10100);
	assert_int_equal(at(&gc, "collections.9999.number")->number, 20050);
}

static void compilations_pair_by_method_and_only_later_versions_are_background(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_app();
	start_compiling(&made, 1, IN_BUILD);
	start_compiling(&made, 2, IN_RENDER); // It fails.
	made.ms = 9;
	load(&made, 1, "First", TIER_0, 0);
	start_compiling(&made, 1, IN_BUILD);
	made.ms = 13;
	load(&made, 1, "First", TIER_OSR, 1);
	made.tid = 11;
	start_compiling(&made, 1, NO_STACK);
	made.ms = 15;
	load(&made, 1, "First", TIER_1, 2);
	made.ms = 16;
	load(&made, 3, "Unstarted", TIER_0, 0);
	made.ms = 17;
	load(&made, 4, "Precompiled", 0, 0);
	end_at(&made, 100);
	CLEANUP(question_free) struct question jit = ask(&made, "jit");
	assert_int_equal(at(&jit, "count")->number, 4);
	assert_int_equal(at(&jit, "untimedCount")->number, 1);
	assert_int_equal(at(&jit, "foregroundMs")->number, 13 * MS);
	assert_int_equal(at(&jit, "backgroundMs")->number, 2 * MS);
	assert_string_equal(at(&jit, "methods.0.function")->text, "Made.First()");
	assert_string_equal(at(&jit, "tiers.1.tier")->text, "OptimizedTier1OSR");
	assert_string_equal(at(&jit, "callers.0.function")->text, "Shop.Cart.Build()");
	assert_int_equal(at(&jit, "callers.0.count")->number, 2);
}

static void assert_finding(struct made_trace *made, const char *kind, const char *severity, const char *function)
{
	CLEANUP(question_free) struct question diagnosis = ask(made, "diagnose");
	assert_string_equal(at(&diagnosis, "findings.0.kind")->text, kind);
	assert_string_equal(at(&diagnosis, "findings.0.severity")->text, severity);
	assert_string_equal(at(&diagnosis, "findings.0.function")->text, function);
}

// Collections in every 100 ms of 2 s, which Render starts, and for which Build allocates most.
static struct made_trace make_collections(uint32_t reason, uint64_t pause_ms)
{
	struct made_trace made = begin_app();
	for (uint64_t i = 0; i < 20; i++) {
		made.ms = 100 * i;
		allocate(&made, reason == LARGE, 3 * MB, IN_BUILD);
		allocate(&made, reason == LARGE, MB, IN_RENDER);
		allocate(&made, reason != LARGE, 4 * MB, IN_RENDER);
		collect(&made, reason, pause_ms, IN_RENDER);
	}
	end_at(&made, 2000);
	return made;
}

static void each_cause_of_collections_is_found_at_its_line(void **state)
{
	CLEANUP(made_trace_free) struct made_trace small = make_collections(SMALL, 30);
	assert_finding(&small, "gc", "high", "Shop.Cart.Build()");
	CLEANUP(made_trace_free) struct made_trace large = make_collections(LARGE, 30);
	assert_finding(&large, "large-objects", "high", "Shop.Cart.Build()");
	CLEANUP(made_trace_free) struct made_trace induced = make_collections(INDUCED, 30);
	assert_finding(&induced, "gc", "high", "Shop.Page.Render()");
}

static void a_finding_has_the_share_that_gc_gives_and_is_judged_by_its_own_time(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_app();
	for (uint64_t i = 0; i < 20; i++) {
		made.ms = 100 * i;
		collect(&made, INDUCED, 10, IN_RENDER);
	}
	end_at(&made, 8000);
	assert_finding(&made, "gc", "high", "Shop.Page.Render()");
	CLEANUP(buffer_free) struct buffer text = { 0 };
	for (const char *const *verb = NAMES("gc", "diagnose"); *verb; verb++) {
		CLEANUP(question_free) struct question question = ask(&made, *verb);
		text.size = 0;
		result_write_text(&question.result, &text);
		assert_non_null(strstr(buffer_string(&text), " 2.5 % "));
	}
	assert_non_null(strstr(buffer_string(&text), "within 2.00 s, and took 10.0 % of that"));
}

static void short_pauses_are_a_low_finding_or_none(void **state)
{
	CLEANUP(made_trace_free) struct made_trace some = make_collections(SMALL, 5);
	assert_finding(&some, "gc", "low", "Shop.Cart.Build()");
	CLEANUP(made_trace_free) struct made_trace few = make_collections(SMALL, 1);
	CLEANUP(question_free) struct question diagnosis = ask(&few, "diagnose");
	assert_int_equal(at(&diagnosis, "findings")->item_count, 0);
}

// In each round, Build makes a dynamic method, and Render runs so many methods for the first time.
static struct made_trace make_compilations(uint64_t round_ms, unsigned first_calls)
{
	struct made_trace made = begin_app();
	for (uint64_t round = 0, id = 1; round < 40; round++) {
		made.ms = round_ms * round;
		for (unsigned i = 0; i <= first_calls; i++, id++) {
			CLEANUP(freep) char *name = xasprintf(i ? "Method%u" : "Regex%u_Scan", (unsigned)id);
			i ? start_compiling(&made, id, IN_RENDER) : start_compiling(&made, id, IN_BUILD);
			made.ms += 5;
			load(&made, id, name, i ? TIER_0 : DYNAMIC, 0);
		}
	}
	end_at(&made, 2000);
	return made;
}

static void compiling_again_and_again_is_high_and_a_warm_up_is_not(void **state)
{
	CLEANUP(made_trace_free) struct made_trace repeating = make_compilations(50, 0);
	assert_finding(&repeating, "jit", "high", "Shop.Cart.Build()");
	CLEANUP(made_trace_free) struct made_trace warming = make_compilations(50, 8);
	assert_finding(&warming, "jit", "low", "Shop.Page.Render()");
	CLEANUP(made_trace_free) struct made_trace burst = make_compilations(5, 0);
	assert_finding(&burst, "jit", "low", "Shop.Cart.Build()");
}

// 3 s at a fifth of a CPU, and at a whole one from 1 s until then.
static struct made_trace make_load(uint64_t busy_until_ms)
{
	struct made_trace made = begin_app();
	for (; made.ms < 3000; made.ms++)
		if (made.ms % 5 == 0 || (made.ms >= 1000 && made.ms < busy_until_ms))
			made_sample(&made, IN_BUILD);
	end_at(&made, 3000);
	return made;
}

static void the_timeline_draws_a_spike_and_gives_its_time(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = make_load(1250);
	CLEANUP(question_free) struct question timeline = ask(&made, "timeline");
	assert_string_equal(at(&timeline, "spike.series")->text, "cpu");
	assert_string_equal(at(&timeline, "spike.time")->text, "1,1.25");
	assert_float_equal(at(&timeline, "series.0.points.19")->real, 0.2, 1e-6);
	assert_float_equal(at(&timeline, "series.0.points.20")->real, 1, 1e-6);
	assert_string_equal(at(&timeline, "notRecorded.0")->text, "gc-pause");
	CLEANUP(buffer_free) struct buffer text = { 0 };
	result_write_text(&timeline.result, &text);
	assert_non_null(strstr(buffer_string(&text), "▂▂█████▂▂"));

	CLEANUP(made_trace_free) struct made_trace flat = make_load(0);
	CLEANUP(question_free) struct question none = ask(&flat, "timeline");
	assert_int_equal(at(&none, "spike")->type, RESULT_NULL);
	CLEANUP(made_trace_free) struct made_trace blip = make_load(1050);
	CLEANUP(question_free) struct question slight = ask(&blip, "timeline");
	assert_int_equal(at(&slight, "spike")->type, RESULT_NULL);
}

static void request_event(struct made_trace *made, const char *name, unsigned id, const char *status)
{
	CLEANUP(freep) char *id_text = xasprintf("%u", id);
	text_to_utf16z(&made->payload, DIAGNOSTICS_OF_ASP_NET);
	text_to_utf16z(&made->payload, "");
	buffer_u16(&made->payload, 2);
	for (const char *const *text = NAMES("Id", id_text, "Status", status); *text; text++)
		text_to_utf16z(&made->payload, *text);
	made_event(made, &(struct event_schema){ PROVIDER_DIAGNOSTIC_SOURCE, name, .id = strlen(name) }, NO_STACK);
}

static void requests_count_where_they_start_and_a_slow_spike_covers_their_ends(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_app();
	for (unsigned i = 0; i < 300; i++) {
		bool is_slow = i >= 100 && i < 110;
		made.ms = UINT64_C(10) * i;
		request_event(&made, "RecursiveActivity1Start", i, "0");
		made.ms += is_slow ? 300 : 1 + i % 5;
		request_event(&made, "RecursiveActivity1Stop", i, i == 7 ? "500" : "200");
	}
	end_at(&made, 3000);
	CLEANUP(question_free) struct question timeline = ask(&made, "timeline");
	assert_string_equal(at(&timeline, "series.0.name")->text, "requests");
	assert_float_equal(at(&timeline, "series.0.peak")->real, 100, 1e-3);
	assert_float_equal(at(&timeline, "series.1.points.1")->real, 20, 1e-3);
	assert_float_equal(at(&timeline, "series.2.points.0")->real, 3, 1e-3);
	assert_float_equal(at(&timeline, "series.3.points.0")->real, 5, 1e-3);
	assert_string_equal(at(&timeline, "spike.series")->text, "latency-p50");
	assert_string_equal(at(&timeline, "spike.time")->text, "1,1.4");
}

// The recorder has attached after 1,010 ms. From then on a request comes every 10 ms, and takes 2 ms unless it is slow.
static struct made_trace make_attach(uint64_t slow_from_ms, uint64_t slow_until_ms, uint64_t slow_ms)
{
	struct made_trace made = begin_app();
	made.ms = 1010;
	made_event(&made, &own_attached, NO_STACK);
	for (uint64_t ms = 1010; ms < 6000; ms += 10) {
		made.ms = ms;
		request_event(&made, "RecursiveActivity1Start", ms, "0");
		made.ms += ms >= slow_from_ms && ms < slow_until_ms ? slow_ms : 2;
		request_event(&made, "RecursiveActivity1Stop", ms, "200");
	}
	end_at(&made, 6000);
	return made;
}

static void the_time_before_attaching_is_unknown_and_attaching_is_no_spike(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = make_attach(1010, 1500, 400);
	CLEANUP(question_free) struct question timeline = ask(&made, "timeline");
	assert_int_equal(at(&timeline, "series.0.points.9")->type, RESULT_NULL);
	assert_int_equal(at(&timeline, "series.1.points.9")->type, RESULT_NULL);
	assert_float_equal(at(&timeline, "series.0.points.10")->real, 100, 1e-3);
	assert_float_equal(at(&timeline, "series.0.mean")->real, 100, 1e-3);
	assert_int_equal(at(&timeline, "spike")->type, RESULT_NULL);

	CLEANUP(made_trace_free) struct made_trace longer = make_attach(1010, 2500, 400);
	CLEANUP(question_free) struct question incident = ask(&longer, "timeline");
	assert_string_equal(at(&incident, "spike.time")->text, "1,2.9");
}

static void a_short_burst_of_latency_is_no_spike(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = make_attach(3000, 3050, 120);
	CLEANUP(question_free) struct question timeline = ask(&made, "timeline");
	assert_int_equal(at(&timeline, "spike")->type, RESULT_NULL);
}

static void read_counter(struct made_trace *made, const char *name, const char *kind, double value)
{
	const struct field fields[] = { { "Name", FIELD_UTF16Z, 0 },
					{ kind, FIELD_DOUBLE, 0 },
					{ "IntervalSec", FIELD_DOUBLE, 0 },
					{ "DisplayUnits", FIELD_UTF16Z, 0 } };
	text_to_utf16z(&made->payload, name);
	buffer_put(&made->payload, (double[]){ value, 0.5 }, 2 * sizeof(double));
	text_to_utf16z(&made->payload, "B");
	made_event(made,
		   &(struct event_schema){ "Shop", "EventCounters", .id = strlen(kind), .fields = fields,
					   .field_count = ARRAY_SIZE(fields) },
		   NO_STACK);
}

static void a_counter_covers_the_interval_before_its_reading(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = begin_app();
	made.ms = 1000;
	read_counter(&made, "size", "Mean", 7);
	read_counter(&made, "sent", "Increment", 7);
	read_counter(&made, "broken", "Mean", INFINITY);
	end_at(&made, 3000);
	CLEANUP(question_free) struct question timeline = ask(&made, "timeline");
	assert_int_equal(at(&timeline, "counters")->item_count, 2);
	assert_int_equal(at(&timeline, "counters.0.points.9")->type, RESULT_NULL);
	assert_float_equal(at(&timeline, "counters.0.points.10")->real, 7, 1e-3);
	assert_int_equal(at(&timeline, "counters.0.points.20")->type, RESULT_NULL);
	assert_float_equal(at(&timeline, "counters.1.mean")->real, 14, 1e-3);
	assert_string_equal(at(&timeline, "counters.1.unit")->text, "B/s");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_background_collection_shares_its_pauses_and_keeps_its_sizes),
		cmocka_unit_test(a_background_collection_that_ends_in_its_first_pause_is_blocking),
		cmocka_unit_test(the_heaps_growth_gives_the_rate_and_a_scope_cuts_the_pauses),
		cmocka_unit_test(of_many_collections_the_longest_are_kept),
		cmocka_unit_test(compilations_pair_by_method_and_only_later_versions_are_background),
		cmocka_unit_test(each_cause_of_collections_is_found_at_its_line),
		cmocka_unit_test(a_finding_has_the_share_that_gc_gives_and_is_judged_by_its_own_time),
		cmocka_unit_test(short_pauses_are_a_low_finding_or_none),
		cmocka_unit_test(compiling_again_and_again_is_high_and_a_warm_up_is_not),
		cmocka_unit_test(the_time_before_attaching_is_unknown_and_attaching_is_no_spike),
		cmocka_unit_test(a_short_burst_of_latency_is_no_spike),
		cmocka_unit_test(the_timeline_draws_a_spike_and_gives_its_time),
		cmocka_unit_test(requests_count_where_they_start_and_a_slow_spike_covers_their_ends),
		cmocka_unit_test(a_counter_covers_the_interval_before_its_reading),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
