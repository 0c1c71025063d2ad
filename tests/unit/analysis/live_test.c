// report -m live and the rule `leak`, on traces in which a collection follows each sample.
#include "analysis/analysis.h"
#include "base/text.h"
#include "events/live_events.h"
#include "tests/unit/trace/made_trace.h"

#define SAMPLE_BYTES 100000
#define TURNS 400

struct made_story {
	unsigned last_turn;   // Nothing is allocated after it; 0 for none.
	unsigned lifetime;    // In turns; 0 for ever.
	unsigned full_period; // 0 for no full collection.
	unsigned lost_turn;   // Its check is missing.
	bool heap_is_steady;
	unsigned unexamined_count;
};

static void put_object(struct made_trace *made, uint32_t id, uint32_t survived_count)
{
	static const uint16_t name[] = u"Order";
	live_object_event_put(&made->payload, &(struct live_object_event){ id, MS, 100, SAMPLE_BYTES, id, false, 100,
									   survived_count, cursor_over(name, 10) });
	made_event(made, &own_live_object, STACK(0x1000));
}

// Only generation 2 has a size.
static void put_collection(struct made_trace *made, uint32_t number, uint32_t generation, uint64_t bytes)
{
	buffer_put(&made->payload, (uint32_t[]){ 1, number, 0 }, 10);
	made_event(made, RUNTIME_EVENT(9, 1), NO_STACK);
	buffer_put(&made->payload, (uint32_t[7]){ number, generation }, 26);
	made_event(made, RUNTIME_EVENT(1, 2), NO_STACK);
	memset(buffer_extend(&made->payload, 82), 0, 82);
	buffer_u32(&made->payload, 5);
	for (int part = 0; part < 5; part++)
		buffer_put(&made->payload, (uint64_t[10]){ [3] = part == 2 ? bytes : 0 }, 80);
	made_event(made, RUNTIME_EVENT(204, 3), NO_STACK);
	buffer_put(&made->payload, (uint32_t[]){ number, generation, 0 }, 10);
	made_event(made, RUNTIME_EVENT(2, 1), NO_STACK);
	buffer_u16(&made->payload, 0);
	made_event(made, RUNTIME_EVENT(3, 1), NO_STACK);
}

static struct made_trace tell(struct made_story story)
{
	struct made_trace made = made_trace_begin("1000000");
	made_module(&made, 1, "Shop.dll", NAMES("Shop.Cart.Add()"));
	uint32_t last_id = 0, last_freed = 0;
	uint64_t full_ms = 0;
	for (uint32_t turn = 0; turn <= TURNS; turn++) {
		made.ms += 10;
		if (turn && turn <= (story.last_turn ?: TURNS))
			put_object(&made, ++last_id, 100);
		bool is_full = turn && story.full_period && turn % story.full_period == 0;
		CLEANUP(buffer_free) struct buffer freed = { 0 };
		while (is_full && story.lifetime && last_freed + story.lifetime < turn)
			buffer_u32(&freed, ++last_freed);
		put_collection(&made, turn + 1, is_full ? 2 : 1,
			       (uint64_t)SAMPLE_BYTES * (story.heap_is_steady ? 1000 : 1 + last_id - last_freed));
		full_ms = is_full ? made.ms : full_ms;
		if (turn && turn == story.lost_turn)
			continue;
		live_check_event_put(&made.payload,
				     &(struct live_check_event){ turn, turn, full_ms ? (made.ms - full_ms) * MS + 1 : 0,
								 cursor_over(freed.data, freed.size) });
		made_event(&made, &own_live_check, NO_STACK);
	}
	made.ms += 10;
	for (unsigned i = 0; i < story.unexamined_count; i++)
		put_object(&made, 0, 25);
	made_trace_open(&made);
	return made;
}

static struct question ask(struct made_trace *made, const char *verb)
{
	struct question question = question_create(analysis_find(verb));
	if (strcmp(verb, "report") == 0)
		*(const char **)question_parameter(&question, "metric") = "live";
	struct error err;
	assert_int_equal(questions_answer(&question, 1, made->trace, &made->scope, &err), 0);
	return question;
}

// `severity` is that of the finding `leak`, or "".
static void assert_story(struct made_story story, unsigned least_samples, unsigned most_samples, const char *severity)
{
	CLEANUP(made_trace_free) struct made_trace made = tell(story);
	CLEANUP(question_free) struct question report = ask(&made, "report");
	assert_in_range(result_get(&report.result.root, "weight")->number, least_samples * SAMPLE_BYTES,
			most_samples * SAMPLE_BYTES);
	CLEANUP(question_free) struct question diagnose = ask(&made, "diagnose");
	const struct result_value *findings = result_get(&diagnose.result.root, "findings");
	const char *found = "";
	for (size_t i = 0; i < findings->item_count; i++)
		if (strcmp(result_get(findings->items[i], "kind")->text, "leak") == 0)
			found = result_get(findings->items[i], "severity")->text;
	assert_string_equal(found, severity);
}

static void a_leak_has_its_size_and_age_and_new_objects_count_as_older_ones_fared(void **state)
{
	struct made_story story = { .full_period = 150, .unexamined_count = 40 };
	assert_story(story, TURNS + 10, TURNS + 10, "high");
	CLEANUP(made_trace_free) struct made_trace made = tell(story);
	CLEANUP(question_free) struct question report = ask(&made, "report");
	const struct result_value *site = result_get(&report.result.root, "sites")->items[0];
	assert_string_equal(result_get(site, "type")->text, "Order");
	assert_int_equal(result_get(site, "confirmedBytes")->number, 300 * SAMPLE_BYTES);
	assert_int_equal(result_get(site, "objects")->number, (TURNS + 10) * SAMPLE_BYTES / 100);
	assert_int_equal(result_get(site, "maxAge")->number, TURNS);
	assert_int_equal(result_get(site, "medianAge")->number, 195);
	// The root of 400 + 40 / 16 samples, less their own share.
	assert_in_range(result_get(site, "errorBytes")->number, 20.04 * SAMPLE_BYTES, 20.06 * SAMPLE_BYTES);

	made_scope(&made, (struct scope_options){ .to_ns = 1015 * MS });
	CLEANUP(question_free) struct question early = ask(&made, "report");
	assert_int_equal(result_get(&early.result.root, "weight")->number, 100 * SAMPLE_BYTES);
}

static void an_empty_scope_is_not_blamed_on_missing_collections(void **state)
{
	CLEANUP(made_trace_free)
	struct made_trace made = tell((struct made_story){ .last_turn = 50, .full_period = 150 });
	made_scope(&made, (struct scope_options){ .from_ns = 2000 * MS, .to_ns = 3000 * MS });
	CLEANUP(question_free) struct question report = ask(&made, "report");
	for (size_t i = 0; i < report.result.warnings.item_count; i++)
		assert_null(strstr(report.result.warnings.items[i]->text, "No collection"));
}

static void a_scope_of_requests_is_refused(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = tell((struct made_story){ 0 });
	made.scope.has_request = xcalloc(1, sizeof(bool));
	CLEANUP(question_free) struct question report = question_create(analysis_find("report"));
	*(const char **)question_parameter(&report, "metric") = "live";
	struct error err;
	assert_int_equal(questions_answer(&report, 1, made.trace, &made.scope, &err), -EINVAL);
	assert_non_null(strstr(err.remedy, "--root"));
}

static void a_cache_that_has_filled_is_no_leak(void **state)
{
	assert_story((struct made_story){ .last_turn = 250, .full_period = 150 }, 250, 250, "");
}

// 140 of its objects have not been found dead.
static void a_cache_that_turns_over_has_its_own_size_and_is_no_leak(void **state)
{
	assert_story((struct made_story){ .lifetime = 40, .full_period = 150 }, 36, 44, "");
	assert_story((struct made_story){ .lifetime = 300, .full_period = 200 }, 300, 300, "");
}

static void a_cache_that_replaces_older_objects_is_no_leak(void **state)
{
	assert_story((struct made_story){ .full_period = 150, .heap_is_steady = true }, TURNS, TURNS, "");
}

static void growth_that_no_full_collection_has_examined_is_only_a_suspicion(void **state)
{
	assert_story((struct made_story){ 0 }, TURNS, TURNS, "low");
}

// The lost check had the ends of 360 objects.
static void a_lost_event_makes_no_leak(void **state)
{
	assert_story((struct made_story){ .lifetime = 35, .full_period = 395, .lost_turn = 395 }, 4, 4, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_leak_has_its_size_and_age_and_new_objects_count_as_older_ones_fared),
		cmocka_unit_test(an_empty_scope_is_not_blamed_on_missing_collections),
		cmocka_unit_test(a_scope_of_requests_is_refused),
		cmocka_unit_test(a_cache_that_has_filled_is_no_leak),
		cmocka_unit_test(a_cache_that_turns_over_has_its_own_size_and_is_no_leak),
		cmocka_unit_test(a_cache_that_replaces_older_objects_is_no_leak),
		cmocka_unit_test(growth_that_no_full_collection_has_examined_is_only_a_suspicion),
		cmocka_unit_test(a_lost_event_makes_no_leak),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
