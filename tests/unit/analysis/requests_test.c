#include "analysis/request_stats.h"
#include "base/text.h"
#include "events/diagnostic_source.h"
#include "events/own_events.h"
#include "events/request_events.h"
#include "nettrace-format/runtime_events.h"
#include "render/result_output.h"
#include "tests/unit/trace/made_trace.h"

// The app's functions, and the platform's.
enum {
	HANDLER = 0x1000,
	OTHER_HANDLER = 0x1100,
	WORKER = 0x3000,
	DISPATCH = 0x3100,
	ENTER = 0x3200,
	WAIT_FOR_TASK = 0x3300,
	RECEIVE = 0x3400,
	RESUME = 0x3500,
	SEND = 0x3600,
	ROUTE = 0x3700,
	GENERATED = 0x5000,
};

#define ON_POOL(...) STACK(__VA_ARGS__, DISPATCH, WORKER)

static const struct field diagnostic_fields[] = { { "SourceName", FIELD_UTF16Z, 0 }, { "EventName", FIELD_UTF16Z, 0 } };
static const struct field wait_fields[] = { { "Kind", FIELD_UTF16Z, 0 }, { "RunnableNs", FIELD_U64, 0 } };

struct service {
	struct made_trace made;
	uint8_t id[GUID_SIZE]; // Of the activity that the thread works for.
	struct question question;
};

static void service_free(struct service *s)
{
	question_free(&s->question);
	made_trace_free(&s->made);
}

#define SERVICE(name) CLEANUP(service_free) struct service name = service_begin()

static struct service service_begin(void)
{
	static const char *const platform[] = {
		"System.Threading.PortableThreadPool+WorkerThread.WorkerThreadStart()",
		"System.Threading.ThreadPoolWorkQueue.Dispatch()",
		"System.Threading.Monitor.Enter(class System.Object)",
		"System.Threading.Tasks.Task.Wait()",
		"System.Net.Sockets.Socket.Receive(unsigned int8[])",
		"System.Runtime.CompilerServices.AsyncTaskMethodBuilder`1+AsyncStateMachineBox`1[A,B].MoveNext()",
		"System.Net.Http.HttpConnectionPool.SendAsync()",
		"Microsoft.AspNetCore.Routing.EndpointMiddleware.Invoke()",
	};
	struct service s = { .made = made_trace_begin("1000000") };
	made_module(&s.made, 1, "/app/App.dll", NAMES("Shop.Orders.Get()", "Shop.Orders.Put()"));
	universal_put_mapping(&s.made.payload, 2, 0x3000, 0x4000, 0, "/dotnet/System.Private.CoreLib.dll", 0);
	made_event(&s.made, &universal_mapping, NO_STACK);
	for (uint64_t i = 0; i < ARRAY_SIZE(platform); i++) {
		universal_put_symbol(&s.made.payload, 200 + i, 2, WORKER + 0x100 * i, WORKER + 0x100 * (i + 1),
				     platform[i]);
		made_event(&s.made, &universal_symbol, NO_STACK);
	}
	return s;
}

static struct service *at(struct service *s, uint64_t ms)
{
	s->made.ms = ms;
	s->made.activity_id = s->id[0] ? s->id : NULL;
	return s;
}

// The activity //1/request, or //1/request/child; none for 0. Both numbers are below 10.
static void work_for(struct service *s, unsigned request, unsigned child)
{
	s->id[0] = request ? 0x10 | request : 0;
	s->id[1] = child << 4;
	at(s, s->made.ms);
}

// The values are a key, its value, and so on.
static void diagnose(struct service *s, const char *event, const char *source, const char *name,
		     const char *const *values, const uint64_t *stack, size_t depth)
{
	size_t count = 0;
	while (values[count])
		count++;
	text_to_utf16z(&s->made.payload, source);
	text_to_utf16z(&s->made.payload, name);
	buffer_u16(&s->made.payload, count / 2);
	for (size_t i = 0; i < count; i++)
		text_to_utf16z(&s->made.payload, values[i]);
	made_event(&s->made, &(struct event_schema){ PROVIDER_DIAGNOSTIC_SOURCE, event, FIELDS(diagnostic_fields) },
		   stack, depth);
}

static void begin_request(struct service *s, const char *path)
{
	work_for(s, 1, 0);
	diagnose(s, "RecursiveActivity1Start", DIAGNOSTICS_OF_ASP_NET, "Microsoft.AspNetCore.Hosting.BeginRequest",
		 NAMES("Id", path, "Method", "GET", "Path", path, "TraceId", "0123456789abcdef0123456789abcdef"),
		 NO_STACK);
	diagnose(s, "Event", DIAGNOSTICS_OF_ASP_NET, "Microsoft.AspNetCore.Routing.EndpointMatched",
		 NAMES("Id", path, "RouteValues", "[id, 7]"), NO_STACK);
}

static void end_request(struct service *s, const char *path, const char *status)
{
	work_for(s, 1, 0);
	diagnose(s, "RecursiveActivity1Stop", DIAGNOSTICS_OF_ASP_NET, "Microsoft.AspNetCore.Hosting.EndRequest",
		 NAMES("Id", path, "Status", status), NO_STACK);
	work_for(s, 0, 0);
}

// Every call of a request has the same activity id, as .NET 10 lets happen.
static void start_client(struct service *s, const char *path, const uint64_t *stack, size_t depth)
{
	s->id[1] = 0x10;
	text_to_utf16z(&s->made.payload, "http");
	text_to_utf16z(&s->made.payload, "prices");
	buffer_u32(&s->made.payload, 80);
	text_to_utf16z(&s->made.payload, path);
	made_event(&s->made, &(struct event_schema){ "System.Net.Http", "RequestStart", .id = 1 }, stack, depth);
	s->id[1] = 0;
}

static void start_handler(struct service *s, const char *id, const char *path, const uint64_t *stack, size_t depth)
{
	s->id[1] = 0x10;
	diagnose(s, "Event", DIAGNOSTICS_OF_HTTP_HANDLER, "System.Net.Http.Request",
		 NAMES("LoggingRequestId", id, "Method", "GET", "Host", "prices", "Path", path), stack, depth);
	s->id[1] = 0;
}

static void start_http(struct service *s, const char *id, const char *path, const uint64_t *stack, size_t depth)
{
	start_client(s, path, stack, depth);
	start_handler(s, id, path, stack, depth);
}

static void stop_http(struct service *s, const char *id, int32_t status)
{
	s->id[1] = 0x10;
	diagnose(s, "Event", DIAGNOSTICS_OF_HTTP_HANDLER, "System.Net.Http.Response",
		 NAMES("LoggingRequestId", id, "StatusCode",
		       status == 200 ? "OK"
		       : status < 0  ? ""
				     : "ServiceUnavailable"),
		 NO_STACK);
	buffer_u32(&s->made.payload, status);
	made_event(&s->made, &(struct event_schema){ "System.Net.Http", "RequestStop", .id = 2 }, NO_STACK);
	s->id[1] = 0;
}

static void start_entity_command(struct service *s, const char *id, const char *sql)
{
	diagnose(s, "Activity2Start", DIAGNOSTICS_OF_ENTITY_FRAMEWORK, "Database.Command.CommandExecuting",
		 NAMES("CommandId", id, "CommandText", sql, "DataSource", "db"), ON_POOL(HANDLER));
	text_to_utf16z(&s->made.payload, sql);
	made_event(&s->made, &(struct event_schema){ PROVIDER_NPGSQL, "CommandStart", .id = 3 }, ON_POOL(HANDLER));
	diagnose(s, "ActivityStart", DIAGNOSTICS_OF_NPGSQL, "shop", NAMES("SpanId", id), ON_POOL(HANDLER));
}

static void stop_entity_command(struct service *s, const char *id)
{
	diagnose(s, "Activity2Stop", DIAGNOSTICS_OF_ENTITY_FRAMEWORK, "Database.Command.CommandExecuted",
		 NAMES("CommandId", id), NO_STACK);
	made_event(&s->made, &(struct event_schema){ PROVIDER_NPGSQL, "CommandStop", .id = 4 }, NO_STACK);
	diagnose(s, "ActivityStop", DIAGNOSTICS_OF_NPGSQL, "shop", NAMES("SpanId", id, "Status", "Ok"), NO_STACK);
}

// A wait that ends now.
static void waited(struct service *s, const char *kind, uint64_t ms, uint64_t runnable_ms, const uint64_t *stack,
		   size_t depth)
{
	text_to_utf16z(&s->made.payload, kind);
	buffer_u64(&s->made.payload, runnable_ms * MS);
	made_event(&s->made, &(struct event_schema){ OWN_EVENT(OWN_WAIT, "Wait"), FIELDS(wait_fields) }, NO_STACK);
	buffer_varint(&s->made.payload, ms * MS);
	made_event(&s->made, &universal_cswitch, stack, depth);
}

static void was_idle(struct service *s, uint64_t ms)
{
	s->made.activity_id = NULL;
	waited(s, "sleeping", ms, 0, STACK(WORKER));
	at(s, s->made.ms);
}

static void collect(struct service *s, uint64_t from_ms, uint64_t to_ms)
{
	buffer_u64(&s->made.payload, SUSPEND_FOR_GC);
	buffer_u16(&s->made.payload, 0);
	made_event(&at(s, from_ms)->made, RUNTIME_EVENT(RUNTIME_GC_SUSPEND_START, 1), NO_STACK);
	made_event(&at(s, to_ms)->made, RUNTIME_EVENT(RUNTIME_GC_RESTART_STOP, 1), NO_STACK);
}

static const struct result_value *ask(struct service *s, const char *verb, struct scope_options options)
{
	struct error err;
	if (!s->made.trace)
		made_trace_open(&s->made);
	made_scope(&s->made, options);
	question_free(&s->question);
	s->question = question_create(analysis_find(verb));
	assert_int_equal(questions_answer(&s->question, 1, s->made.trace, &s->made.scope, &err), 0);
	return &s->question.result.root;
}

#define EVERYTHING ((struct scope_options){ 0 })

static const struct result_value *member(const struct result_value *record, const char *key)
{
	const struct result_value *value = result_get(record, key);
	assert_non_null(value);
	return value;
}

static const struct result_value *row(const struct result_value *record, const char *key, size_t index)
{
	assert_true(index < member(record, key)->item_count);
	return member(record, key)->items[index];
}

#define assert_number(record, key, expected) assert_int_equal(member(record, key)->number, expected)
#define assert_ms(record, key, ms) assert_number(record, key, (ms)*MS)
#define assert_text(record, key, expected) assert_string_equal(member(record, key)->text, expected)
#define assert_part(record, key, ms) assert_ms(member(record, "time"), key, ms)

// The one finding of that kind, or NULL.
static const struct result_value *finding_of(struct service *s, const char *kind)
{
	const struct result_value *findings = member(ask(s, "diagnose", EVERYTHING), "findings"), *found = NULL;
	for (size_t i = 0; i < findings->item_count; i++) {
		if (strcmp(member(findings->items[i], "kind")->text, kind) == 0) {
			assert_null(found);
			found = findings->items[i];
		}
	}
	return found;
}

static void assert_diagnosis_says(struct service *s, const char *words)
{
	ask(s, "diagnose", EVERYTHING);
	CLEANUP(buffer_free) struct buffer text = { 0 };
	result_write_text(&s->question.result, &text);
	if (!strstr(buffer_string(&text), words))
		fail_msg("no '%s' in:\n%s", words, buffer_string(&text));
}

static void paths_lose_their_ids_and_keep_their_names(void **state)
{
	static const char *const cases[][2] = {
		{ "/orders/42/lines/7?x=1", "/orders/{id}/lines/{id}" },
		{ "/v2/oauth2/sha256/s3/v1beta1", "/v2/oauth2/sha256/s3/v1beta1" },
		{ "/sku-7/A1093/me@host/", "/{id}/{id}/{id}/" },
		{ "/f81d4fae-7dec-11d0-a765-00a0c91e6bf6/ab3de9", "/{id}/{id}" },
		{ "", "" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(buffer_free) struct buffer folded = { 0 };
		put_folded_path(&folded, cases[i][0]);
		assert_string_equal(buffer_string(&folded), cases[i][1]);
	}
}

static void a_route_has_its_count_errors_and_percentiles(void **state)
{
	SERVICE(s);
	for (uint64_t i = 1; i <= 200; i++) {
		begin_request(at(&s, 1000 * i), "/orders/7");
		end_request(at(&s, 1000 * i + i), "/orders/7", i % 50 ? "200" : "500");
	}
	begin_request(at(&s, 300000), "/stuck/7");
	made_event(&at(&s, 300040)->made, &own_recording_began, NO_STACK);
	const struct result_value *root = ask(&s, "requests", EVERYTHING), *route = row(root, "routes", 0);
	assert_text(route, "route", "/orders/{id}");
	assert_number(route, "count", 200);
	assert_number(route, "errors", 4);
	assert_ms(route, "p50Ms", 100);
	assert_ms(route, "p99Ms", 198);
	assert_ms(route, "maxMs", 200);
	assert_int_equal(member(route, "cpuMs")->type, RESULT_NULL);
	assert_ms(row(root, "slowest", 1), "durationMs", 199);
	assert_text(row(root, "open", 0), "path", "/stuck/7");
	assert_ms(row(root, "open", 0), "durationMs", 40);
	assert_number(ask(&s, "requests", (struct scope_options){ .from_ns = 2001 * MS, .to_ns = 4001 * MS }), "count",
		      3);
}

static void the_text_has_the_exceptions_that_left_the_application(void **state)
{
	SERVICE(s);
	for (uint64_t i = 1; i <= 3; i++) {
		begin_request(at(&s, 10 * i), "/orders/7");
		diagnose(&s, "RecursiveActivity1Stop", DIAGNOSTICS_OF_ASP_NET,
			 "Microsoft.AspNetCore.Hosting.UnhandledException",
			 NAMES("Id", "/orders/7", "Status", "500", "ExceptionMessage", "No stock"), NO_STACK);
	}
	assert_number(row(ask(&s, "requests", EVERYTHING), "exceptions", 0), "count", 3);
	CLEANUP(buffer_free) struct buffer text = { 0 };
	result_write_text(&s.question.result, &text);
	assert_non_null(strstr(buffer_string(&text), "3  GET /orders/{id} threw an exception: No stock"));
	assert_non_null(strstr(buffer_string(&text), "GET /orders/7, threw an exception"));
}

static void each_moment_of_a_request_has_one_cause(void **state)
{
	SERVICE(s);
	was_idle(at(&s, 100), 100);
	begin_request(&s, "/orders/7");
	for (uint64_t ms = 101; ms <= 110; ms++)
		made_sample(&at(&s, ms)->made, ON_POOL(HANDLER));
	waited(at(&s, 132), "sleeping", 22, 2, ON_POOL(ENTER, HANDLER));
	waited(at(&s, 162), "sleeping", 30, 0, ON_POOL(WAIT_FOR_TASK, HANDLER));
	start_http(&s, "a", "/items/1", ON_POOL(HANDLER));
	start_http(&s, "b", "/items/2", ON_POOL(HANDLER));
	start_entity_command(&s, "c", "select 1");
	was_idle(at(&s, 192), 30);
	stop_entity_command(&s, "c");
	collect(&s, 200, 205);
	was_idle(at(&s, 217), 25);
	stop_http(&s, "b", 200);
	was_idle(at(&s, 257), 40);
	stop_http(&s, "a", 200);
	was_idle(at(&s, 357), 100);
	end_request(&s, "/orders/7", "200");

	const struct result_value *root =
		ask(&s, "requests", (struct scope_options){ .trace_id = "0123456789abcdef0123456789abcdef" });
	assert_ms(root, "totalMs", 257);
	assert_part(root, "cpuMs", 10);
	assert_part(root, "lockMs", 20);
	assert_part(root, "cpuWaitMs", 2);
	assert_part(root, "taskMs", 30);
	assert_part(root, "sqlMs", 10);
	assert_part(root, "httpMs", 20 + 20 + 40);
	assert_part(root, "gcMs", 5);
	assert_part(root, "threadPoolMs", 0);
	assert_part(root, "unexplainedMs", 100);

	const struct result_value *http = row(root, "calls", 0), *sql = row(root, "calls", 1);
	assert_text(http, "target", "GET prices/items/{id}");
	assert_number(http, "count", 2);
	assert_ms(http, "totalMs", 95 + 55);
	assert_text(http, "function", "Shop.Orders.Get()");
	assert_text(sql, "target", "select ?");
	assert_text(sql, "server", "db");
	assert_number(sql, "count", 1);

	static const char *const kinds[] = { "cpu", "lock", "task", "http", "sql", "gc", "unexplained" };
	const struct result_value *request = row(root, "slowest", 0);
	assert_int_equal(member(request, "steps")->item_count, ARRAY_SIZE(kinds));
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		assert_text(row(request, "steps", i), "kind", kinds[i]);
}

static void a_line_comes_from_the_caller_and_not_from_what_resumed_it(void **state)
{
	SERVICE(s);
	start_http(at(&s, 1), "a", "/resumed", ON_POOL(SEND, RESUME, OTHER_HANDLER));
	stop_http(at(&s, 9), "a", 200);
	start_http(at(&s, 10), "b", "/sampled", NO_STACK);
	made_sample(&s.made, ON_POOL(SEND, HANDLER));
	stop_http(at(&s, 12), "b", 200);
	start_http(at(&s, 20), "c", "/unsampled", NO_STACK);
	made_sample(&s.made, ON_POOL(OTHER_HANDLER));
	stop_http(at(&s, 21), "c", 200);
	const struct result_value *root = ask(&s, "requests", EVERYTHING);
	assert_int_equal(member(row(root, "calls", 0), "function")->type, RESULT_NULL);
	assert_text(row(root, "calls", 1), "function", "Shop.Orders.Get()");
	assert_int_equal(member(row(root, "calls", 2), "function")->type, RESULT_NULL);
}

static void calls_with_one_id_stay_apart_when_their_handlers_run_later(void **state)
{
	SERVICE(s);
	begin_request(at(&s, 1), "/orders/7");
	start_client(&s, "/first", NO_STACK);
	start_client(at(&s, 2), "/second", NO_STACK);
	s.made.tid++;
	start_handler(at(&s, 5), "a", "/first", NO_STACK);
	start_handler(&s, "b", "/second", NO_STACK);
	stop_http(at(&s, 12), "b", 200);
	stop_http(at(&s, 31), "a", 200);
	end_request(&s, "/orders/7", "200");
	const struct result_value *root = ask(&s, "requests", EVERYTHING);
	assert_number(root, "callCount", 2);
	assert_text(row(root, "calls", 0), "target", "GET prices/first");
	assert_ms(row(root, "calls", 0), "totalMs", 30);
	assert_ms(row(root, "calls", 1), "totalMs", 10);
}

enum delay {
	DELAY_OF_CALLEE,
	DELAY_OF_SYNCHRONOUS_CALLEE,
	DELAY_OF_COLLECTOR,
	DELAY_OF_QUOTA,
	DELAY_OF_STARVED_POOL,
	DELAY_OF_BUSY_POOL,
};

// Ten requests, or jobs of a worker, that each make so many calls in turn.
static void serve(struct service *s, bool is_worker, unsigned calls, uint64_t call_ms, int32_t status, enum delay delay)
{
	was_idle(at(s, 10), 10);
	for (unsigned i = 0; i < 10; i++) {
		if (!is_worker)
			begin_request(s, "/orders/7");
		for (unsigned j = 0; j < calls; j++) {
			uint64_t end_ms = s->made.ms + call_ms;
			start_http(s, "a", "/items/1", ON_POOL(HANDLER));
			if (delay == DELAY_OF_COLLECTOR)
				collect(s, s->made.ms + 1, end_ms);
			at(s, end_ms);
			if (delay == DELAY_OF_SYNCHRONOUS_CALLEE)
				waited(s, "sleeping", call_ms, 0, ON_POOL(RECEIVE, HANDLER));
			else if (delay < DELAY_OF_STARVED_POOL)
				was_idle(s, call_ms);
			s->made.tid++;
			if (delay == DELAY_OF_QUOTA)
				waited(s, "throttled", call_ms - 1, call_ms - 1, NO_STACK);
			s->made.tid--;
			stop_http(s, "a", status);
		}
		if (!is_worker)
			end_request(s, "/orders/7", "200");
		s->made.ms++;
		was_idle(s, 1);
	}
	s->made.tid++;
	if (delay == DELAY_OF_BUSY_POOL)
		was_idle(at(s, s->made.ms + 1), s->made.ms);
}

static void a_slow_callee_is_a_dependency_at_the_line_that_calls_it(void **state)
{
	for (unsigned i = 0; i < 4; i++) {
		SERVICE(s);
		serve(&s, i & 1, 1, 300, 200, i & 2 ? DELAY_OF_SYNCHRONOUS_CALLEE : DELAY_OF_CALLEE);
		const struct result_value *finding = finding_of(&s, "dependency");
		assert_non_null(finding);
		assert_text(finding, "severity", "high");
		assert_text(finding, "function", "Shop.Orders.Get()");
		assert_ms(finding, "lostMs", 3000);
		assert_null(finding_of(&s, "many-calls"));
	}
}

static void a_call_that_its_own_process_held_up_is_no_dependency(void **state)
{
	static const char *const parts[] = { [DELAY_OF_COLLECTOR] = "gcMs",
					     [DELAY_OF_QUOTA] = "cpuWaitMs",
					     [DELAY_OF_STARVED_POOL] = "threadPoolMs",
					     [DELAY_OF_BUSY_POOL] = "threadPoolMs" };
	for (enum delay delay = DELAY_OF_COLLECTOR; delay <= DELAY_OF_BUSY_POOL; delay++) {
		SERVICE(s);
		serve(&s, false, 1, 300, 200, delay);
		assert_null(finding_of(&s, "dependency"));
		assert_part(ask(&s, "requests", EVERYTHING), parts[delay], delay < DELAY_OF_STARVED_POOL ? 2990 : 3000);
	}
}

static void short_calls_that_fill_a_request_are_no_finding(void **state)
{
	SERVICE(s);
	serve(&s, false, 3, 8, 200, DELAY_OF_CALLEE);
	assert_null(finding_of(&s, "dependency"));
	assert_null(finding_of(&s, "many-calls"));
	assert_part(ask(&s, "requests", EVERYTHING), "httpMs", 240);
}

static void rare_slow_calls_outside_requests_are_not_high(void **state)
{
	SERVICE(s);
	serve(&s, true, 1, 300, 200, DELAY_OF_CALLEE);
	was_idle(at(&s, 10000), 10000 - 3020);
	assert_non_null(finding_of(&s, "dependency"));
	assert_text(finding_of(&s, "dependency"), "severity", "low");
}

static void quick_failures_are_a_dependency(void **state)
{
	for (int32_t status = -1; status <= 503; status += 504) {
		SERVICE(s);
		serve(&s, false, 1, 1, status, DELAY_OF_CALLEE);
		was_idle(at(&s, 10000), 10000 - 30);
		assert_non_null(finding_of(&s, "dependency"));
		assert_ms(finding_of(&s, "dependency"), "lostMs", 10);
		assert_text(finding_of(&s, "dependency"), "severity", "high");
		assert_number(row(ask(&s, "requests", EVERYTHING), "calls", 0), "errors", 10);
	}
}

static void a_call_that_never_ends_is_a_dependency(void **state)
{
	SERVICE(s);
	begin_request(at(&s, 10), "/orders/7");
	start_http(&s, "a", "/items/1", ON_POOL(HANDLER));
	was_idle(at(&s, 8010), 8000);
	assert_non_null(finding_of(&s, "dependency"));
	assert_text(finding_of(&s, "dependency"), "severity", "high");
	assert_part(row(ask(&s, "requests", EVERYTHING), "open", 0), "httpMs", 8000);
}

static void a_call_for_each_item_is_many_calls(void **state)
{
	SERVICE(s);
	serve(&s, false, 40, 1, 200, DELAY_OF_CALLEE);
	const struct result_value *finding = finding_of(&s, "many-calls");
	assert_non_null(finding);
	assert_text(finding, "severity", "high");
	assert_text(finding, "function", "Shop.Orders.Get()");
	assert_ms(finding, "lostMs", 390);
	assert_null(finding_of(&s, "dependency"));
}

// Three requests that are still calling at the end.
static struct service leave_calling(struct service s, unsigned calls)
{
	uint64_t start_ms = s.made.ms + 10;
	for (unsigned i = 1; i <= 3; i++) {
		s.made.tid++;
		work_for(at(&s, start_ms), i, 0);
		diagnose(&s, "RecursiveActivity1Start", DIAGNOSTICS_OF_ASP_NET,
			 "Microsoft.AspNetCore.Hosting.BeginRequest",
			 NAMES("Id", (char[]){ '0' + i, 0 }, "Method", "GET", "Path", "/orders/7"), NO_STACK);
		diagnose(&s, "Event", DIAGNOSTICS_OF_ASP_NET, "Microsoft.AspNetCore.Routing.EndpointMatched",
			 NAMES("Id", (char[]){ '0' + i, 0 }, "RouteValues", "[id, 7]"), NO_STACK);
	}
	for (unsigned call = 0; call < calls; call++) {
		for (unsigned step = 0; step < 6; step++) {
			const char id[] = { 'a' + step % 3, 0 };
			work_for(at(&s, start_ms + call + step / 3), 1 + step % 3, 0);
			if (step < 3)
				start_http(&s, id, "/items/1", ON_POOL(HANDLER));
			else
				stop_http(&s, id, 200);
		}
	}
	return s;
}

static void requests_that_were_not_seen_to_end_give_a_lower_bound_of_their_calls(void **state)
{
	for (unsigned calls = 6; calls <= 12; calls += 6) {
		SERVICE(s);
		s = leave_calling(s, calls);
		assert_diagnosis_says(&s, "1. many-calls (high)");
		assert_diagnosis_says(&s, calls == 6 ? "call at least 6 times" : "call at least 12 times");
	}
	SERVICE(s);
	serve(&s, false, 7, 1, 200, DELAY_OF_CALLEE);
	s = leave_calling(s, 6);
	assert_null(finding_of(&s, "many-calls"));
}

static void unanswered_calls_do_not_lower_what_a_call_is_said_to_take(void **state)
{
	SERVICE(s);
	serve(&s, false, 1, 300, 200, DELAY_OF_CALLEE);
	s.made.tid--;
	begin_request(&s, "/orders/7");
	start_http(&s, "a", "/items/1", ON_POOL(HANDLER));
	was_idle(at(&s, s.made.ms + 10), 10);
	assert_diagnosis_says(&s, "it typically takes 300.0 ms.");

	SERVICE(stuck);
	begin_request(at(&stuck, 10), "/orders/7");
	start_http(&stuck, "a", "/items/1", ON_POOL(HANDLER));
	was_idle(at(&stuck, 8010), 8000);
	assert_diagnosis_says(&stuck, "hangs: 1 of 1 call had no answer when the recording ended, one after 8.00 s.");
}

static void a_finding_in_generated_code_names_its_route(void **state)
{
	SERVICE(s);
	universal_put_mapping(&s.made.payload, 3, GENERATED, GENERATED + 0x100, 0,
			      "Anonymously Hosted DynamicMethods Assembly.dll", 0);
	made_event(&s.made, &universal_mapping, NO_STACK);
	universal_put_symbol(&s.made.payload, 300, 3, GENERATED, GENERATED + 0x100,
			     "dynamicClass.lambda_method3(pMT: 0x10,class System.Object,class "
			     "Microsoft.AspNetCore.Http.HttpContext)");
	made_event(&s.made, &universal_symbol, NO_STACK);
	begin_request(at(&s, 10), "/orders/7");
	waited(at(&s, 1010), "sleeping", 1000, 0, ON_POOL(WAIT_FOR_TASK, GENERATED, ROUTE));
	end_request(&s, "/orders/7", "200");
	assert_non_null(finding_of(&s, "thread-pool"));
	assert_text(finding_of(&s, "thread-pool"), "route", "GET /orders/{id}");
	assert_diagnosis_says(&s, "inlined the handler into it.\n   Route:    GET /orders/{id}\n");
}

static void read_counter(struct service *s, const char *name, const char *kind, double value)
{
	const struct field fields[] = { { "Name", FIELD_UTF16Z, 0 },
					{ kind, FIELD_DOUBLE, 0 },
					{ "IntervalSec", FIELD_DOUBLE, 0 } };
	text_to_utf16z(&s->made.payload, name);
	buffer_put(&s->made.payload, (double[]){ value, 1 }, 2 * sizeof(double));
	made_event(&s->made,
		   &(struct event_schema){ "System.Runtime", "EventCounters", .id = strlen(kind), FIELDS(fields) },
		   NO_STACK);
}

static void a_queue_that_the_counters_show_is_no_dependency_although_workers_park(void **state)
{
	for (int is_behind = 0; is_behind < 2; is_behind++) {
		SERVICE(s);
		for (int second = 0; second < 3; second++) {
			begin_request(&s, "/orders/7");
			start_http(&s, "a", "/items/1", ON_POOL(HANDLER));
			was_idle(at(&s, s.made.ms + 1000), 1000);
			stop_http(&s, "a", 200);
			end_request(&s, "/orders/7", "200");
			read_counter(&s, "threadpool-queue-length", "Mean", 50);
			read_counter(&s, "threadpool-completed-items-count", "Increment", is_behind ? 100 : 20000);
		}
		assert_part(ask(&s, "requests", EVERYTHING), "threadPoolMs", (is_behind ? 3000 : 0));
		assert_int_equal(finding_of(&s, "dependency") == NULL, is_behind);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(paths_lose_their_ids_and_keep_their_names),
		cmocka_unit_test(a_route_has_its_count_errors_and_percentiles),
		cmocka_unit_test(the_text_has_the_exceptions_that_left_the_application),
		cmocka_unit_test(each_moment_of_a_request_has_one_cause),
		cmocka_unit_test(a_line_comes_from_the_caller_and_not_from_what_resumed_it),
		cmocka_unit_test(calls_with_one_id_stay_apart_when_their_handlers_run_later),
		cmocka_unit_test(a_slow_callee_is_a_dependency_at_the_line_that_calls_it),
		cmocka_unit_test(a_call_that_its_own_process_held_up_is_no_dependency),
		cmocka_unit_test(short_calls_that_fill_a_request_are_no_finding),
		cmocka_unit_test(rare_slow_calls_outside_requests_are_not_high),
		cmocka_unit_test(quick_failures_are_a_dependency),
		cmocka_unit_test(a_call_that_never_ends_is_a_dependency),
		cmocka_unit_test(a_call_for_each_item_is_many_calls),
		cmocka_unit_test(requests_that_were_not_seen_to_end_give_a_lower_bound_of_their_calls),
		cmocka_unit_test(unanswered_calls_do_not_lower_what_a_call_is_said_to_take),
		cmocka_unit_test(a_finding_in_generated_code_names_its_route),
		cmocka_unit_test(a_queue_that_the_counters_show_is_no_dependency_although_workers_park),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
