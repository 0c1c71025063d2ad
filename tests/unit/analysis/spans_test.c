#include "analysis/analysis.h"
#include "base/text.h"
#include "events/diagnostic_source.h"
#include "tests/unit/trace/made_trace.h"

#define ID(...) ((const uint8_t[GUID_SIZE]){ __VA_ARGS__ })
#define TRACE_ID "0af7651916cd43dd8448eb211c80319c"
#define OTHER_TRACE_ID "1af7651916cd43dd8448eb211c80319d"
#define TRACE(name) CLEANUP(made_trace_free) struct made_trace name = made_trace_begin("1000000")
#define EVERYTHING ((struct scope_options){ 0 })

static void at(struct made_trace *made, uint64_t ms, uint32_t tid, const uint8_t *id, const uint8_t *related_id)
{
	made->ms = ms;
	made->tid = tid;
	made->activity_id = id;
	made->related_id = related_id;
}

// `values` are further keys and values.
static void put_span(struct made_trace *made, const char *event, const char *name, unsigned id, unsigned parent_id,
		     const char *const *values)
{
	CLEANUP(freep) char *id_text = xasprintf("%016x", id), *parent_text = xasprintf("%016x", parent_id);
	text_to_utf16z(&made->payload, "Shop");
	text_to_utf16z(&made->payload, name);
	size_t count = 0;
	while (values[count])
		count++;
	buffer_u16(&made->payload, 4 + count / 2);
	for (const char *const *text = NAMES("SpanId", id_text, "ParentSpanId", parent_text, "Status", "Unset",
					     "TraceId", id < 100 ? TRACE_ID : OTHER_TRACE_ID);
	     *text; text++)
		text_to_utf16z(&made->payload, *text);
	while (*values)
		text_to_utf16z(&made->payload, *values++);
	made_event(made, &(struct event_schema){ PROVIDER_DIAGNOSTIC_SOURCE, event, .id = 1 }, NO_STACK);
}

#define START(name, id, parent, ...) \
	put_span(&made, "ActivityStart", name, id, parent, (const char *const[]){ __VA_ARGS__ __VA_OPT__(, ) NULL })
#define STOP(name, id, parent, ...) \
	put_span(&made, "ActivityStop", name, id, parent, (const char *const[]){ __VA_ARGS__ __VA_OPT__(, ) NULL })

static void put_pair(struct made_trace *made, const char *provider, const char *event, const char *field,
		     const char *text, uint32_t number)
{
	text_to_utf16z(&made->payload, text);
	buffer_u32(&made->payload, number);
	const struct field fields[] = { { field, FIELD_UTF16Z, 0 }, { "number", FIELD_U32, 0 } };
	made_event(made, &(struct event_schema){ provider, event, .id = 1, .fields = fields, .field_count = 2 },
		   NO_STACK);
}

static void sample(struct made_trace *made, uint64_t ms, uint32_t tid, const uint8_t *id)
{
	at(made, ms, tid, id, NULL);
	made_sample(made, NO_STACK);
}

static void put_figure(struct buffer *text, const struct result_value *row, const char *key)
{
	const struct result_value *value = result_get(row, key);
	if (value->type == RESULT_NULL)
		buffer_text(text, " -");
	else
		buffer_printf(text, " %d", (int)(value->number / (value->type == RESULT_TIME ? MS : 1)));
}

// NOLINTNEXTLINE(misc-no-recursion)
static void put_rows(struct buffer *text, const struct result_value *list, const char *const *keys)
{
	for (size_t i = 0; i < list->item_count; i++) {
		buffer_printf(text, "%s%s", i ? ", " : "", result_get(list->items[i], "name")->text);
		for (const char *const *key = keys; *key; key++)
			put_figure(text, list->items[i], *key);
		const struct result_value *children = result_get(list->items[i], "children");
		if (children && children->item_count) {
			buffer_text(text, " (");
			put_rows(text, children, keys);
			buffer_text(text, ")");
		}
	}
}

// Returns the number of warnings.
static size_t assert_rows(struct made_trace *made, struct scope_options options, const char *by, const char *list,
			  const char *const *keys, const char *expected)
{
	if (!made->trace)
		made_trace_open(made);
	made_scope(made, options);
	CLEANUP(question_free) struct question question = question_create(analysis_find("spans"));
	*(const char **)question_parameter(&question, "by") = by;
	struct error err;
	assert_int_equal(questions_answer(&question, 1, made->trace, &made->scope, &err), 0);
	CLEANUP(buffer_free) struct buffer text = { 0 };
	put_rows(&text, result_get(&question.result.root, list), keys);
	assert_string_equal(buffer_string(&text), expected);
	return question.result.warnings.item_count;
}

static int add_time(void *text, const struct trace_event *event)
{
	buffer_printf(text, "%d ", (int)(event->time_ns / MS));
	return 0;
}

static void assert_samples(struct made_trace *made, struct scope_options options, const char *expected)
{
	made_scope(made, options);
	CLEANUP(buffer_free) struct buffer text = { 0 };
	MADE_SCAN(scan, made);
	trace_scan_add(&scan, (struct trace_listener){ add_time, &text, .roles = ROLE_BIT(ROLE_CPU_SAMPLE) });
	made_scan_run(&scan);
	assert_string_equal(buffer_string(&text), expected);
}

static void spans_pair_by_their_ids_and_overlapping_children_count_once(void **state)
{
	TRACE(made);
	at(&made, 0, 10, NULL, NULL), START("job", 1, 0);
	at(&made, 10, 10, NULL, NULL), START("get", 2, 1);
	at(&made, 20, 10, NULL, NULL), START("get", 3, 1);
	at(&made, 50, 10, NULL, NULL), STOP("get", 2, 1, "Tags", "[error.type, 500]");
	at(&made, 60, 10, NULL, NULL), START("late", 4, 1);
	at(&made, 70, 11, NULL, NULL), STOP("get", 3, 1);
	at(&made, 100, 11, NULL, NULL), STOP("job", 1, 0, "Status", "Error");
	at(&made, 110, 11, NULL, NULL), START("hang", 100, 0);
	at(&made, 120, 11, NULL, NULL), STOP("earlier", 5, 0);
	at(&made, 130, 11, NULL, NULL), STOP("late", 4, 1);
	assert_rows(&made, EVERYTHING, NULL, "spans",
		    NAMES("count", "errors", "open", "p50Ms", "p99Ms", "selfMs", "cpuMs"),
		    "get 2 1 0 40 50 90 -, late 1 0 0 70 70 70 -, hang 0 0 1 - - 20 -, job 1 1 0 100 100 10 -");
	assert_rows(&made, EVERYTHING, NULL, "slowest", NAMES("count", "durationMs"),
		    "job 1 100 (get 2 90, late 1 70)");
	assert_rows(&made, EVERYTHING, NULL, "open", NAMES("durationMs"), "hang 20");
	assert_rows(&made, (struct scope_options){ .from_ns = 105 * MS }, NULL, "spans", NAMES("totalMs"),
		    "late 70, hang 20");
}

static void a_span_has_its_last_name_and_tags_and_the_apps_own_duration(void **state)
{
	TRACE(made);
	at(&made, 0, 10, ID(0x11), NULL), START("In", 1, 0, "EarlierNs", "5000000");
	at(&made, 10, 10, ID(0x11), NULL),
		STOP("In", 1, 0, "DisplayName", "GET /a", "Tags", "[a, [x],[y]],[tenant, b, c]");
	at(&made, 20, 10, ID(0x12), NULL), START("In", 100, 0);
	sample(&made, 25, 10, ID(0x12));
	at(&made, 30, 10, ID(0x12), NULL), STOP("In", 100, 0, "DisplayName", "GET /b", "Ticks", "400000");
	assert_rows(&made, EVERYTHING, NULL, "spans", NAMES("maxMs", "cpuMs"), "GET /b 40 1, GET /a 15 0");
	assert_rows(&made, EVERYTHING, "Tenant", "spans", NAMES("count"), "b, c 1");
	assert_rows(&made, EVERYTHING, "a", "spans", NAMES("count"), "[x],[y] 1");
	assert_samples(&made, (struct scope_options){ .activity = "get /b" }, "25 ");
	assert_samples(&made, (struct scope_options){ .activity = "Shop/In" }, "25 ");
	assert_samples(&made, (struct scope_options){ .activity = "GET /a" }, "");
	assert_samples(&made, (struct scope_options){ .trace_id = OTHER_TRACE_ID }, "25 ");
	assert_samples(&made, (struct scope_options){ .trace_id = TRACE_ID }, "");
}

// .NET 10 leaves the number out of the ids of all children after the tenth.
static void spans_with_one_activity_id_keep_their_cpu_time_unless_their_names_differ(void **state)
{
	const uint8_t *batch = ID(0x11), *twin = ID(0x11, 0xc0), *step = ID(0x11, 0xc0, 0x10);
	TRACE(made);
	at(&made, 0, 10, batch, NULL), START("batch", 1, 0);
	at(&made, 1, 11, twin, batch), START("job", 2, 1);
	at(&made, 2, 12, twin, batch), START("job", 3, 1);
	sample(&made, 3, 11, twin);
	at(&made, 4, 11, step, twin), put_pair(&made, "App", "StepStart", "what", "a", 0);
	sample(&made, 5, 11, step);
	at(&made, 8, 11, step, NULL), put_pair(&made, "App", "StepStop", "what", "a", 0);
	at(&made, 9, 11, twin, NULL), STOP("job", 2, 1);
	at(&made, 22, 12, twin, NULL), STOP("job", 3, 1);
	at(&made, 30, 11, twin, batch), START("job", 4, 1);
	at(&made, 31, 12, twin, batch), START("other", 5, 1);
	sample(&made, 32, 12, twin);
	at(&made, 33, 12, twin, NULL), STOP("other", 5, 1);
	at(&made, 35, 11, twin, NULL), STOP("job", 4, 1);
	at(&made, 40, 10, batch, NULL), STOP("batch", 1, 0);
	assert_int_equal(assert_rows(&made, EVERYTHING, NULL, "spans", NAMES("selfMs", "cpuMs", "selfCpuMs"),
				     "job 29 2 1, batch 14 3 1, Step 4 1 1, other 2 0 0"),
			 1);
	assert_samples(&made, (struct scope_options){ .activity = "job" }, "3 5 ");
	assert_non_null(made.scope.warning);
	assert_samples(&made, (struct scope_options){ .activity = "batch" }, "3 5 32 ");
	assert_null(made.scope.warning);
}

static void pairs_without_ids_nest_on_their_threads(void **state)
{
	TRACE(made);
	at(&made, 0, 10, NULL, NULL), put_pair(&made, "App", "ImportStart", "file", "a", 0);
	at(&made, 1, 11, NULL, NULL), put_pair(&made, "App", "ImportStart", "file", "b", 0);
	sample(&made, 2, 10, NULL);
	at(&made, 3, 10, NULL, NULL), put_pair(&made, "App", "ParseStart", "file", "a", 0);
	sample(&made, 4, 10, NULL);
	sample(&made, 5, 11, NULL);
	at(&made, 9, 10, NULL, NULL), put_pair(&made, "App", "ParseStop", "file", "a", 0);
	sample(&made, 10, 10, NULL);
	at(&made, 20, 10, NULL, NULL), put_pair(&made, "App", "ImportStop", "file", "a", 0);
	sample(&made, 21, 10, NULL);
	at(&made, 31, 11, NULL, NULL), put_pair(&made, "App", "ImportStop", "file", "b", 0);
	assert_rows(&made, EVERYTHING, NULL, "spans", NAMES("count", "errors", "selfMs", "cpuMs"),
		    "Import 2 - 44 4, Parse 1 - 6 1");
	assert_rows(&made, EVERYTHING, "file", "spans", NAMES("count", "selfMs", "cpuMs"), "b 1 30 1, a 1 20 3");
}

#define BUILD(event, field, text, number) put_pair(&made, PROVIDER_BUILD, event, field, text, number)

static void a_project_does_not_own_its_wait_for_others_and_nested_targets_pair(void **state)
{
	const uint8_t *app = ID(0x11), *library = ID(0x12);
	TRACE(made);
	at(&made, 0, 10, app, NULL), BUILD("BuildProjectStart", "projectPath", "App", 0);
	at(&made, 0, 10, ID(0x11, 0x10), app), BUILD("TargetStart", "targetName", "Outer", 0);
	at(&made, 1, 10, ID(0x11, 0x11), ID(0x11, 0x10)), BUILD("ExecuteTaskStart", "taskName", "CallTarget", 1);
	at(&made, 2, 10, ID(0x11, 0x20), app), BUILD("TargetStart", "targetName", "Inner", 0);
	at(&made, 3, 10, ID(0x11, 0x21), ID(0x11, 0x20)), BUILD("ExecuteTaskStart", "taskName", "MSBuild", 2);
	at(&made, 4, 11, library, NULL), BUILD("BuildProjectStart", "projectPath", "Library", 0);
	at(&made, 5, 11, ID(0x12, 0x10), library), BUILD("TargetStart", "targetName", "Outer", 0);
	at(&made, 6, 11, ID(0x12, 0x11), ID(0x12, 0x10)), BUILD("ExecuteTaskStart", "taskName", "Csc", 3);
	at(&made, 56, 11, ID(0x12, 0x11), NULL), BUILD("ExecuteTaskStop", "taskName", "Csc", 3);
	at(&made, 57, 10, ID(0x11, 0x21), NULL), BUILD("ExecuteTaskStop", "taskName", "MSBuild", 2);
	at(&made, 58, 10, ID(0x11, 0x20), NULL), BUILD("TargetStop", "targetName", "Inner", 0);
	at(&made, 59, 10, app, NULL), BUILD("ExecuteTaskStop", "taskName", "CallTarget", 1);
	at(&made, 60, 10, app, NULL), BUILD("TargetStop", "targetName", "Outer", 0);
	at(&made, 70, 10, app, NULL), BUILD("BuildProjectStop", "projectPath", "App", 0);
	at(&made, 75, 11, ID(0x12, 0x10), NULL), BUILD("TargetStop", "targetName", "Outer", 0);
	at(&made, 84, 11, library, NULL), BUILD("BuildProjectStop", "projectPath", "Library", 0);
	const char *const *keys = NAMES("maxMs", "selfMs");
	assert_rows(&made, EVERYTHING, "projectPath", "spans", keys, "Library 80 80, App 70 16");
	assert_rows(&made, EVERYTHING, "taskName", "spans", keys, "Csc 50 50, CallTarget 58 0, MSBuild 54 0");
	assert_rows(&made, EVERYTHING, "targetName", "spans", keys, "Outer 70 72, Inner 56 2");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(spans_pair_by_their_ids_and_overlapping_children_count_once),
		cmocka_unit_test(a_span_has_its_last_name_and_tags_and_the_apps_own_duration),
		cmocka_unit_test(spans_with_one_activity_id_keep_their_cpu_time_unless_their_names_differ),
		cmocka_unit_test(pairs_without_ids_nest_on_their_threads),
		cmocka_unit_test(a_project_does_not_own_its_wait_for_others_and_nested_targets_pair),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
