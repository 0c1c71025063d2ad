#include "trace/requests.h"

#include "base/text.h"
#include "events/diagnostic_source.h"
#include "events/own_events.h"
#include "events/request_events.h"
#include "events/source.h"
#include "tests/unit/trace/made_trace.h"
#include "trace/metric.h"

#define ID(...) ((const uint8_t[GUID_SIZE]){ __VA_ARGS__ })
#define TRACE_ID "0af7651916cd43dd8448eb211c80319c"
#define SOURCE_EVENT(source, event) (&(struct event_schema){ (source), (event), .id = 1 })

static const struct event_schema *const note = SOURCE_EVENT("App", "Note");

static void put(struct made_trace *made, uint64_t ms, const uint8_t *id, const struct event_schema *schema)
{
	made->ms = ms;
	made->activity_id = id;
	made_event(made, schema, NO_STACK);
}

static void sample(struct made_trace *made, uint64_t ms, const uint8_t *id)
{
	buffer_varint(&made->payload, 1);
	put(made, ms, id, &universal_cpu);
}

// The texts are the event's name, and then keys and values.
static void put_diagnostic(struct made_trace *made, uint64_t ms, const uint8_t *id, const char *type,
			   const char *const *texts)
{
	text_to_utf16z(&made->payload, DIAGNOSTICS_OF_ASP_NET);
	text_to_utf16z(&made->payload, *texts++);
	size_t count = 0;
	while (texts[count])
		count++;
	buffer_u16(&made->payload, count / 2);
	while (*texts)
		text_to_utf16z(&made->payload, *texts++);
	put(made, ms, id, SOURCE_EVENT(PROVIDER_DIAGNOSTIC_SOURCE, type));
}

static void route(struct made_trace *made, uint64_t ms, const uint8_t *id, const char *key, const char *values)
{
	put_diagnostic(made, ms, id, "Event",
		       NAMES("Microsoft.AspNetCore.Routing.EndpointMatched", "Id", key, "RouteValues", values));
}

// values is NULL if no endpoint matches.
static void begin(struct made_trace *made, uint64_t ms, const uint8_t *id, const char *key, const char *path,
		  const char *values)
{
	put_diagnostic(
		made, ms, id, "RecursiveActivity1Start",
		NAMES("Begin", "Id", key, "Method", "GET", "Path", path, "TraceId", *key == 't' ? TRACE_ID : ""));
	if (values)
		route(made, ms, id, key, values);
}

static void end(struct made_trace *made, uint64_t ms, const uint8_t *id, const char *key, const char *status)
{
	put_diagnostic(made, ms, id, "RecursiveActivity1Stop", NAMES("End", "Id", key, "Status", status));
}

static void begin_hosted(struct made_trace *made, uint64_t ms, const uint8_t *id, const char *path)
{
	text_to_utf16z(&made->payload, "GET");
	text_to_utf16z(&made->payload, path);
	put(made, ms, id, SOURCE_EVENT(PROVIDER_HOSTING, "RequestStart"));
}

static void end_hosted(struct made_trace *made, uint64_t ms, const uint8_t *id)
{
	put(made, ms, id, SOURCE_EVENT(PROVIDER_HOSTING, "RequestStop"));
}

static void assert_requests(struct made_trace *made, const char *expected)
{
	static const char *const endings[] = { "", " open", " unknown" };
	made_trace_open(made);
	const struct trace_requests *requests = trace_requests(made->trace);
	CLEANUP(buffer_free) struct buffer text = { 0 };
	for (const struct trace_request *r = requests->items; r < requests->items + requests->count; r++)
		buffer_printf(&text, "%s %d-%d %d%s%s%s; ", r->route->title, (int)(r->start_ns / MS),
			      (int)(r->end_ns / MS), r->status, endings[r->ending], r->began_before ? " before" : "",
			      trace_request_has_failed(r) ? " failed" : "");
	assert_string_equal(buffer_string(&text), expected);
}

struct owners {
	struct trace *trace;
	struct buffer text;
};

static int add_owner(void *context, const struct trace_event *event)
{
	struct owners *owners = context;
	const struct trace_request *request = trace_request_of(owners->trace, event);
	if (event->type->role == ROLE_CPU_SAMPLE || strcmp(event->type->name, "Note") == 0)
		buffer_printf(&owners->text, "%d:%c ", (int)(event->time_ns / MS),
			      request ? '0' + request->index : '-');
	return 0;
}

// The time and the request of each sample and note in the scope.
static void assert_owners(struct made_trace *made, const char *expected)
{
	struct owners owners = { made->trace, { 0 } };
	MADE_SCAN(scan, made);
	trace_scan_add(&scan, (struct trace_listener){ add_owner, .context = &owners });
	made_scan_run(&scan);
	assert_string_equal(buffer_string(&owners.text), expected);
	buffer_free(&owners.text);
}

static void assert_refused(struct made_trace *made, struct scope_options options, const char *words)
{
	CLEANUP(trace_scope_free) struct trace_scope scope = { 0 };
	struct error err = { 0 };
	assert_true(trace_scope_resolve(&scope, made->trace, &options, &err) < 0);
	assert_non_null(strstr(err.cause, words) ?: strstr(err.remedy, words));
}

static void each_request_has_its_route_and_ending(void **state)
{
	(void)state;
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1000000");
	begin(&made, 1, ID(0x11), "a", "/orders/1", "[id, 1]");
	// The end of a request from before the recording has whatever id its thread had.
	end(&made, 2, ID(0x11), "old", "200");
	begin(&made, 3, ID(0x12), "b", "/Orders/2", "[id, 2]");
	route(&made, 4, ID(0x12), "b", ""); // The page for errors.
	end(&made, 5, ID(0x12), "b", "500");
	end(&made, 6, ID(0x11), "a", "200");
	begin(&made, 7, ID(0x13), "c", "/wp-admin", NULL);
	end(&made, 8, ID(0x13), "c", "404");
	begin(&made, 9, ID(0x14), "d", "/site.css", NULL);
	end(&made, 10, ID(0x14), "changed by the app", "304");
	begin(&made, 11, ID(0x15), "e", "/orders/3", "[id, 3]");
	put(&made, 20, NULL, note);
	assert_requests(&made, "(unknown) 0-2 200 before; GET /orders/{id} 1-6 200; GET /orders/{id} 3-5 500 failed; "
			       "GET (no route) 7-8 404; GET /site.css 9-10 304; GET /orders/{id} 11-20 0 open; ");
}

static void a_request_is_not_open_if_its_end_may_be_lost(void **state)
{
	(void)state;
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1000000");
	begin(&made, 1, ID(0x11), "a", "/a", "");
	buffer_u64(&made.payload, 1);
	text_to_utf16z(&made.payload, source_name(SOURCE_STREAM));
	text_to_utf16z(&made.payload, "runtime");
	put(&made, 2, NULL, &own_lost);
	begin(&made, 3, ID(0x12), "b", "/b", "");
	assert_requests(&made, "GET /a 1-1 0 unknown; GET /b 3-3 0 open; ");
}

static void a_restated_request_has_its_age(void **state)
{
	(void)state;
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1000000");
	CLEANUP(buffer_free) struct buffer start = { 0 };
	text_to_utf16z(&start, DIAGNOSTICS_OF_ASP_NET);
	text_to_utf16z(&start, "Begin");
	buffer_u16(&start, 2);
	for (const char *const *text = NAMES("Id", "a", "Path", "/a"); *text; text++)
		text_to_utf16z(&start, *text);
	diagnostic_event_restate(&made.payload, cursor_over(start.data, start.size), 7000 * MS);
	put(&made, 0, ID(0x11), SOURCE_EVENT(PROVIDER_DIAGNOSTIC_SOURCE, "RecursiveActivity1Start"));
	sample(&made, 1, ID(0x11));
	assert_requests(&made, "/a 0-1 0 open before; ");
	assert_int_equal(trace_requests(made.trace)->items[0].earlier_ns, 7000 * MS);
	assert_owners(&made, "1:0 ");
}

static void requests_that_share_an_id_get_events_only_while_alone(void **state)
{
	(void)state;
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1000000");
	const uint8_t *id = ID(0x11, 0xc0);
	begin(&made, 1, id, "a", "/a", "");
	sample(&made, 2, id);
	end(&made, 3, id, "a", "200");
	begin(&made, 4, id, "b", "/b", "");
	begin(&made, 5, id, "c", "/c", "");
	sample(&made, 6, id);
	end(&made, 7, id, "c", "201");
	end(&made, 8, id, "b", "202");
	begin(&made, 9, id, "d", "/d", "");
	sample(&made, 10, id);
	assert_requests(&made, "GET /a 1-3 200; GET /b 4-8 202; GET /c 5-7 201; GET /d 9-10 0 open; ");
	assert_owners(&made, "2:0 6:- 10:3 ");
	made_scope(&made, (struct scope_options){ .route = "/b" });
	assert_string_equal(made.scope.warning, SHARED_IDS_WARNING);
}

static void hostings_events_give_paths_and_no_guess(void **state)
{
	(void)state;
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1000000");
	begin_hosted(&made, 1, ID(0x11, 0x10), "/orders/1");
	put(&made, 2, ID(0x11, 0x10), note);
	put(&made, 2, ID(0x11, 0x10), SOURCE_EVENT(PROVIDER_HOSTING, "UnhandledException"));
	end_hosted(&made, 3, ID(0x11, 0x10));
	begin_hosted(&made, 4, ID(0x11, 0xc0), "/a");
	begin_hosted(&made, 5, ID(0x11, 0xc0), "/b");
	end_hosted(&made, 6, ID(0x11, 0xc0));
	end_hosted(&made, 7, ID(0x11, 0xc0));
	sample(&made, 8, NULL);
	assert_requests(&made, "GET /orders/{id} 1-3 0 failed; GET /a 4-4 0 unknown; GET /b 5-5 0 unknown; ");
	assert_int_equal(trace_requests(made.trace)->items[0].route->kind, ROUTE_PATH);
	made_scope(&made, (struct scope_options){ .route = "/orders/{id}" });
	assert_owners(&made, "2:0 ");
	assert_non_null(strstr(made.scope.warning, "No CPU sample"));
}

static void paths_that_differ_in_ids_are_one_route(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1000000");
	begin_hosted(&made, 1, ID(0x11), "/orders/1");
	put(&made, 2, ID(0x11), note);
	end_hosted(&made, 3, ID(0x11));
	begin_hosted(&made, 4, ID(0x12), "/orders/22");
	put(&made, 5, ID(0x12), note);
	end_hosted(&made, 6, ID(0x12));
	assert_requests(&made, "GET /orders/{id} 1-3 0; GET /orders/{id} 4-6 0; ");
	assert_int_equal(trace_requests(made.trace)->route_count, 1);
	made_scope(&made, (struct scope_options){ .route = "/orders/22" });
	assert_owners(&made, "2:0 5:1 ");
}

static void an_open_request_does_not_last_through_the_rundown(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1000000");
	begin_hosted(&made, 1, ID(0x11), "/a");
	put(&made, 5, NULL, note);
	put(&made, 1500, NULL, &(struct event_schema){ PROVIDER_RUNDOWN, "", .id = 146, .version = 1 });
	assert_requests(&made, "GET /a 1-5 0 open; ");
}

static void an_id_that_a_call_left_on_its_thread_is_not_believed(void **state)
{
	(void)state;
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1000000");
	begin(&made, 1, ID(0x11), "a", "/calls", "");
	put(&made, 2, ID(0x11), note);
	sample(&made, 3, ID(0x11));
	put(&made, 4, ID(0x11, 0x10), SOURCE_EVENT("Client", "CallStart"));
	put(&made, 5, ID(0x11, 0x10), SOURCE_EVENT("Client", "CallStop"));
	put(&made, 6, ID(0x11), note);
	sample(&made, 7, NULL);
	put(&made, 8, ID(0x11), note);
	sample(&made, 9, ID(0x11, 0x10));
	put(&made, 10, ID(0x11), note);
	end(&made, 11, ID(0x11), "a", "200");
	sample(&made, 12, ID(0x11)); // Work that has outlived its request.
	// A request without calls leaves no id.
	begin(&made, 13, ID(0x12), "b", "/plain", "");
	sample(&made, 14, NULL);
	put(&made, 15, ID(0x12), note);
	made.pid = made.tid = 11;
	sample(&made, 16, ID(0x12));
	made_trace_open(&made);
	assert_owners(&made, "2:0 3:0 6:- 7:- 8:- 9:0 10:0 12:- 14:- 15:1 16:- ");
}

static void scopes_take_what_people_paste(void **state)
{
	(void)state;
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1000000");
	begin(&made, 1, ID(0x11), "traced", "/orders/1", "[id, 1]");
	begin(&made, 1, ID(0x12), "b", "/orders/2", "[id, 2]");
	begin(&made, 1, ID(0x13), "c", "/orders", "");
	for (uint8_t i = 1; i <= 3; i++)
		sample(&made, 1 + i, ID(0x10 + i));
	made_trace_open(&made);
	for (const char *const *text =
		     NAMES("GET /orders/{id}", "get orders/{x:regex(^a{{2}}?$)}/", "/ORDERS/{id:int}", "/orders/2",
			   "HTTP: GET /orders/{id} => Get", "https://shop.example/orders/1?a=b");
	     *text; text++) {
		made_scope(&made, (struct scope_options){ .route = *text });
		assert_owners(&made, "2:0 3:1 ");
	}
	made_scope(&made, (struct scope_options){ .route = "orders" });
	assert_owners(&made, "4:2 ");
	made_scope(&made, (struct scope_options){ .route = "/orders/{id?}" });
	assert_owners(&made, "2:0 3:1 4:2 ");
	for (const char *const *text = NAMES(TRACE_ID, "traceparent: 00-" TRACE_ID "-00f067aa0ba902b7-01",
					     "0AF76519-16CD-43DD-8448-EB211C80319C");
	     *text; text++) {
		made_scope(&made, (struct scope_options){ .trace_id = *text });
		assert_owners(&made, "2:0 ");
	}
	assert_refused(&made, (struct scope_options){ .route = "POST /orders/{id}" },
		       "Did you mean 'GET /orders/{id}'");
	assert_refused(&made, (struct scope_options){ .route = "/cart" }, "The busiest are 'GET /orders/{id}'");
	assert_refused(&made, (struct scope_options){ .trace_id = "0af7" }, "32 hexadecimal digits");
	assert_refused(&made, (struct scope_options){ .trace_id = "0af7651916cd43dd8448eb211c80319d" },
		       "Did you mean " TRACE_ID);
	assert_refused(&made, (struct scope_options){ .route = "/orders", .trace_id = TRACE_ID }, "for that route");
}

static void an_activity_is_followed_by_its_id_or_else_on_its_thread(void **state)
{
	(void)state;
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1000000");
	put(&made, 1, ID(0x11), SOURCE_EVENT("App", "ImportStart"));
	sample(&made, 2, NULL);
	put(&made, 3, NULL, SOURCE_EVENT("App", "PlainStart"));
	put(&made, 3, NULL, SOURCE_EVENT("App", "MovingStart"));
	sample(&made, 4, NULL);
	put(&made, 5, NULL, SOURCE_EVENT("App", "PlainStop"));
	made.tid = 11;
	sample(&made, 6, ID(0x11, 0x20));
	put(&made, 7, ID(0x11), SOURCE_EVENT("App", "ImportStop"));
	put(&made, 7, NULL, SOURCE_EVENT("App", "MovingStop"));
	sample(&made, 8, ID(0x11));
	made_trace_open(&made);
	for (const char *const *text = NAMES("import", "App/Import", "ImportStart", "App/Import/Start"); *text;
	     text++) {
		made_scope(&made, (struct scope_options){ .activity = *text });
		assert_owners(&made, "6:- ");
		assert_null(made.scope.warning);
	}
	made_scope(&made, (struct scope_options){ .activity = "Plain" });
	assert_owners(&made, "4:- ");
	assert_non_null(made.scope.warning);
	assert_refused(&made, (struct scope_options){ .activity = "Moving" }, "do not stay on their threads");
	assert_refused(&made, (struct scope_options){ .activity = "Imprt" }, "Did you mean 'App/Import'?");
	assert_refused(&made, (struct scope_options){ .route = "/" }, "--profile requests");
}

static void a_postponed_index_is_built_within_a_scan(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1000000");
	made.postpones_requests = true;
	sample(&made, 1, NULL);
	begin(&made, 2, ID(0x11), "a", "/orders/7", "[id, 7]");
	sample(&made, 3, ID(0x11));
	end(&made, 4, ID(0x11), "a", "200");
	sample(&made, 5, ID(0x11));
	made_trace_open(&made);
	assert_true(trace_has_events(made.trace, NEED_REQUESTS));
	assert_owners(&made, "1:- 3:0 5:- ");
	assert_true(trace_requests(made.trace)->has_samples);
	assert_string_equal(trace_requests(made.trace)->routes[0]->title, "GET /orders/{id}");
}

static void pause_requests(struct made_trace *made, uint64_t ms, bool is_paused)
{
	text_to_utf16z(&made->payload, "requests");
	buffer_u32(&made->payload, is_paused);
	put(made, ms, NULL, &own_sampling);
}

static void add_weight(void *total, const struct trace_sample *sample)
{
	*(uint64_t *)total += sample->weight;
}

static uint64_t weight_of(struct made_trace *made, const char *name, struct scope_options options)
{
	made_scope(made, options);
	struct metric metric;
	struct error err;
	assert_int_equal(metric_find(made->trace, name, &metric, &err), 0);
	uint64_t total = 0;
	MADE_SCAN(scan, made);
	metric_listen(&scan, &metric, add_weight, &total);
	made_scan_run(&scan);
	return total;
}

// A sample, a wait of 1 ms and a note.
static void work(struct made_trace *made, uint64_t ms, const uint8_t *id, const uint64_t *stack, size_t depth)
{
	made->ms = ms;
	made->activity_id = id;
	made_sample(made, stack, depth);
	buffer_varint(&made->payload, MS);
	made_event(made, &universal_cswitch, stack, depth);
	made_event(made, note, stack, depth);
}

// For 20 s, a request comes every 20 ms. One in four is for /b, the rest for /a. Each works in its own function and
// in a shared one. Two more a second are for /slow, and take 0.4 s. A job runs in the last pause.
static void a_route_has_its_work_between_the_windows_of_sampling(void **state)
{
	CLEANUP(made_trace_free) struct made_trace made = made_trace_begin("1000000");
	made_module(&made, 1, "/app/Shop.dll",
		    NAMES("Shop.A.Get()", "Shop.B.Get()", "Shop.Log.Add()", "Shop.Job.Run()", "Shop.Slow.Get()"));
	for (uint64_t ms = 0; ms < 20000; ms += 20) {
		bool is_on = ms % 5000 < 500, is_b = ms % 80 == 0;
		if (ms % 5000 == 500 || (ms && ms % 5000 == 0))
			pause_requests(&made, ms, !is_on);
		const uint8_t *id = is_on ? ID(0x11) : NULL;
		if (is_on)
			begin(&made, ms, id, "fast", is_b ? "/b" : "/a", "");
		work(&made, ms + 1, id, STACK(is_b ? 0x1100 : 0x1000));
		work(&made, ms + 2, id, STACK(0x1200));
		if (is_on)
			end(&made, ms + 3, id, "fast", "200");
		bool has_slow = is_on && ms % 500 >= 200;
		if (has_slow && ms % 500 == 200)
			begin(&made, ms + 4, ID(0x12), "slow", "/slow", "");
		if (ms % 500 >= 200 || ms % 500 < 100)
			work(&made, ms + 5, has_slow ? ID(0x12) : NULL, STACK(0x1400));
		if (ms > 16000)
			work(&made, ms + 6, NULL, STACK(0x1300));
	}
	made_trace_open(&made);
	for (const char *const *name = NAMES("cpu", "off-cpu", "Note"); *name; name++) {
		uint64_t unit = strcmp(*name, "Note") == 0 ? 1 : MS;
		assert_int_equal(weight_of(&made, *name, (struct scope_options){ .route = "/a", .root = "A.Get" }),
				 750 * unit);
		assert_in_range(weight_of(&made, *name, (struct scope_options){ .route = "/a" }) / unit, 1450, 1550);
		assert_in_range(weight_of(&made, *name, (struct scope_options){ .route = "/b" }) / unit, 450, 550);
		assert_int_equal(weight_of(&made, *name, (struct scope_options){ .route = "/slow" }), 800 * unit);
		assert_null(made.scope.warning);
	}
	assert_int_equal(weight_of(&made, "cpu",
				   (struct scope_options){
					   .route = "/b", .root = "B.Get", .from_ns = 2000 * MS, .to_ns = 4000 * MS }),
			 25 * MS);
	assert_int_equal(weight_of(&made, "Note", (struct scope_options){ .route = "/b", .lists_events = true }), 52);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_request_has_its_route_and_ending),
		cmocka_unit_test(a_request_is_not_open_if_its_end_may_be_lost),
		cmocka_unit_test(a_restated_request_has_its_age),
		cmocka_unit_test(requests_that_share_an_id_get_events_only_while_alone),
		cmocka_unit_test(hostings_events_give_paths_and_no_guess),
		cmocka_unit_test(paths_that_differ_in_ids_are_one_route),
		cmocka_unit_test(an_open_request_does_not_last_through_the_rundown),
		cmocka_unit_test(an_id_that_a_call_left_on_its_thread_is_not_believed),
		cmocka_unit_test(a_route_has_its_work_between_the_windows_of_sampling),
		cmocka_unit_test(a_postponed_index_is_built_within_a_scan),
		cmocka_unit_test(scopes_take_what_people_paste),
		cmocka_unit_test(an_activity_is_followed_by_its_id_or_else_on_its_thread),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
