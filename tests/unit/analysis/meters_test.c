// The verb metrics, on traces with known answers.
#include "base/text.h"
#include "events/meter_events.h"
#include "tests/unit/analysis/asking.h"

enum {
	COUNTER = 4,
	GAUGE = 5,
	HISTOGRAM = 6,
	UP_DOWN = 16
};

static void begin_reading(struct made_trace *made, uint64_t ms, uint64_t interval_ms)
{
	static const struct field fields[] = { { "intervalStartTime", FIELD_FILETIME, 0 },
					       { "intervalEndTime", FIELD_FILETIME, 0 } };
	made->ms = ms;
	buffer_u64(&made->payload, 1);
	buffer_u64(&made->payload, 1 + interval_ms * 10000);
	made_event(made,
		   &(struct event_schema){ PROVIDER_METERS, "CollectionStart", .id = 2, .fields = fields,
					   .field_count = 2 },
		   NO_STACK);
}

// The texts are the rate and the value, or the last value, or the quantiles.
static void publish(struct made_trace *made, uint32_t id, const char *name, const char *tags, const char *first,
		    const char *second, uint32_t count)
{
	const struct field fields[] = {
		{ "meterName", FIELD_UTF16Z, 0 },
		{ "instrumentName", FIELD_UTF16Z, 0 },
		{ "tags", FIELD_UTF16Z, 0 },
		{ id == GAUGE	    ? "lastValue"
		  : id == HISTOGRAM ? "quantiles"
				    : "rate",
		  FIELD_UTF16Z, 0 },
		{ "value", FIELD_UTF16Z, 0 },
		{ "count", FIELD_I32, 0 },
		{ "sum", FIELD_DOUBLE, 0 },
	};
	const char *texts[] = { "Shop", name, tags, first, second };
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		text_to_utf16z(&made->payload, texts[i]);
	buffer_u32(&made->payload, count);
	buffer_put(&made->payload, &(double){ 3.0 * count }, sizeof(double));
	made_event(made,
		   &(struct event_schema){ PROVIDER_METERS, "GaugeValuePublished", .id = id, .fields = fields,
					   .field_count = ARRAY_SIZE(fields) },
		   NO_STACK);
}

#define assert_real(question, path, expected) assert_float_equal(at(question, path)->real, expected, 1e-9)

static void each_kind_has_its_figures(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1000000");
	begin_reading(&made, 500, 500);
	publish(&made, COUNTER, "a.observed", "", "", "9000", 0);
	publish(&made, UP_DOWN, "c.queue", "", "5", "5", 0);
	publish(&made, HISTOGRAM, "d.price", "", "0,5=1,5;0,95=\u22122;0,99=8", "", 4);
	begin_reading(&made, 1000, 500);
	publish(&made, COUNTER, "a.observed", "", "100", "9100", 0);
	publish(&made, COUNTER, "b.late", "", "30", "30", 0);
	publish(&made, UP_DOWN, "c.queue", "", "-7", "-2", 0);
	publish(&made, HISTOGRAM, "d.price", "", "", "", 0);
	made_trace_open(&made);

	CLEANUP(question_free) struct question all = ask(&made, "metrics");
	assert_real(&all, "series.0.increase", 100);
	assert_real(&all, "series.0.perSecond", 200); // Its first reading has no increase.
	assert_real(&all, "series.1.perSecond", 30);  // It was 0 until its first use.
	assert_real(&all, "series.2.last", -2);
	assert_real(&all, "series.2.max", 5);
	assert_real(&all, "series.3.count", 4);
	assert_real(&all, "series.3.mean", 3);
	assert_real(&all, "series.3.highest.p50", 1.5);
	assert_real(&all, "series.3.highest.p95", -2);
	assert_int_equal(at(&all, "series.3.points.1.p50")->type, RESULT_NULL);

	made_scope(&made, (struct scope_options){ .from_ns = 600 * MS });
	CLEANUP(question_free) struct question later = ask(&made, "metrics");
	assert_real(&later, "series.1.perSecond", 60);
	assert_real(&later, "series.2.max", -2);
}

static void tags_are_an_object_and_equal_names_stay_apart(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1000000");
	for (uint64_t ms = 1000; ms <= 2000; ms += 1000) {
		begin_reading(&made, ms, 1000);
		publish(&made, GAUGE, "size", "empty=,list=a, b,c,url=/x?y=*", "1", "", 0);
		publish(&made, GAUGE, "size", "empty=,list=a, b,c,url=/x?y=*", "2", "", 0);
	}
	made_trace_open(&made);
	CLEANUP(question_free) struct question metrics = ask(&made, "metrics");
	assert_int_equal(at(&metrics, "series")->item_count, 2);
	assert_string_equal(at(&metrics, "series.0.tags.empty")->text, "");
	assert_string_equal(at(&metrics, "series.0.tags.list")->text, "a, b,c");
	assert_string_equal(at(&metrics, "series.0.tags.url")->text, "/x?y=*");
	assert_real(&metrics, "series.0.mean", 1);
	assert_real(&metrics, "series.1.mean", 2);
}

static void the_covered_time_has_all_of_a_reading_that_came_after_the_stop(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1000000");
	for (const uint64_t *ms = (const uint64_t[]){ 1100, 2100, 2400, 0 }; *ms; ms++) {
		begin_reading(&made, *ms, 1000);
		publish(&made, COUNTER, "orders", "", "80", "80", 0);
	}
	made_trace_open(&made);
	CLEANUP(question_free) struct question metrics = ask(&made, "metrics");
	assert_real(&metrics, "series.0.increase", 240);
	assert_int_equal(at(&metrics, "fromMs")->number, 100 * MS);
	assert_int_equal(at(&metrics, "toMs")->number, 3100 * MS);
}

static void patterns_select_by_name_prefix_and_instrument(void **state)
{
	assert_true(meter_pattern_matches("shop", "Shop", "orders"));
	assert_false(meter_pattern_matches("Shop", "Shop.Cart", "orders"));
	assert_true(meter_pattern_matches("Shop*", "Shop.Cart", "orders"));
	assert_true(meter_pattern_matches("*", "Shop", "orders"));
	assert_true(meter_pattern_matches("Shop\\Orders", "Shop", "orders"));
	assert_false(meter_pattern_matches("Shop\\orders", "Shop", "price"));
	assert_true(meter_pattern_matches("Shop\\orders", "Shop", NULL));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_kind_has_its_figures),
		cmocka_unit_test(tags_are_an_object_and_equal_names_stay_apart),
		cmocka_unit_test(the_covered_time_has_all_of_a_reading_that_came_after_the_stop),
		cmocka_unit_test(patterns_select_by_name_prefix_and_instrument),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
