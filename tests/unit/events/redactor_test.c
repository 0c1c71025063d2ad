#include "events/redactor.h"

#include "base/text.h"
#include "events/meter_events.h"
#include "nettrace-reader/event_text.h"
#include "tests/unit/unit.h"

static const struct field arguments[] = { { "Arguments", FIELD_ARRAY, 0 },
					  { "", FIELD_STRUCT, 2 },
					  { "Key", FIELD_UTF16Z, 0 },
					  { "Value", FIELD_UTF16Z, 0 },
					  { "After", FIELD_U8, 0 } };

static void check_payload(const struct event_schema *schema, const struct buffer *payload, const char *expected)
{
	CLEANUP(redactor_free) struct redactor redactor = { 0 };
	CLEANUP(freep) struct event_description *description = event_describe(schema);
	CLEANUP(buffer_free) struct buffer text = { 0 };
	event_text_fields(&text, &description->schema,
			  redactor_apply(&redactor, &(struct event_type){ 3, schema },
					 cursor_over(payload->data, payload->size)));
	if (!strstr(buffer_string(&text), expected))
		fail_msg("%s lacks %s", buffer_string(&text), expected);
}

static void check_arguments(const char *provider, const char *const texts[4], const char *expected)
{
	CLEANUP(buffer_free) struct buffer payload = { 0 };
	buffer_u16(&payload, 2);
	for (int i = 0; i < 4; i++)
		text_to_utf16z(&payload, texts[i]);
	buffer_u8(&payload, 7);
	check_payload(
		&(struct event_schema){ provider, "Event", .fields = arguments, .field_count = ARRAY_SIZE(arguments) },
		&payload, expected);
}

static void a_value_is_judged_by_its_key(void **state)
{
	const char *const texts[] = { "ConnectionString", "Host=h", "Database", "shop" };
	check_arguments(PROVIDER_DIAGNOSTIC_SOURCE, texts, "Value=\"*\"} {Key=\"Database\" Value=\"shop\"}] After=7");
	check_arguments("MyCompany", texts, "Value=\"Host=h\"");
	check_arguments(PROVIDER_DIAGNOSTIC_SOURCE, (const char *[]){ "Password", "", "Database", "shop" },
			"Key=\"Database\"");
	check_arguments(PROVIDER_DIAGNOSTIC_SOURCE, (const char *[]){ "Name", "Other", "Path", "/a?b/c" }, "\"/a?*\"");
	check_arguments(PROVIDER_DIAGNOSTIC_SOURCE,
			(const char *[]){ "Name", "Microsoft.AspNetCore.Hosting.BeginRequest", "Path", "/a?b/c" },
			"\"/a?*/c\"");
}

static void each_tag_of_a_span_is_judged_by_its_name(void **state)
{
	const char *const texts[] = {
		"Tags",
		("[db.query.text, select [a],[b] from t where c = 'x'],[url.query, a=x],"
		 "[http.request.header.key, x],[url.full, http://h/a?x],[db.port, 3],[size, 3],[my.Password, x]"),
		"Status", "Ok"
	};
	check_arguments(
		PROVIDER_DIAGNOSTIC_SOURCE, texts,
		"\"[db.query.text, select [a],[b] from t where c = ?],[url.query, *],"
		"[http.request.header.key, *],[url.full, http://h/a?*],[db.port, 3],[size, 3],[my.Password, *]\"");
}

static void check_tags(const char *provider, const char *tags, const char *expected)
{
	CLEANUP(freep) char *quoted = xasprintf("\"%s\"", expected);
	check_arguments(provider, (const char *[]){ "Tags", tags, "unit", "s" }, quoted);
}

static void a_secret_does_not_end_at_what_looks_like_a_tag(void **state)
{
	const char *spans = PROVIDER_DIAGNOSTIC_SOURCE;
	check_tags(spans, "[a, 1],[token, se],[x, cr],[y, et],[http.route, /]", "[a, 1],[token, *],[http.route, /]");
	check_tags(spans, "[token, ],[x, secret]", "[token, ]");
	check_tags(spans, "[url.full, http://h/a?se],[x, cret]", "[url.full, http://h/a?*]");
	check_tags(spans, "[db.statement, select 'se],[x, cret']", "[db.statement, select ?]");
	check_tags(spans, "[db.statement, select [a],[b, c] where 'secret']", "[db.statement, select [a]");
	check_tags(spans, "[note, Token=se],[x, cret]", "[note, Token=*]");
	check_tags(spans, "[db.statement, select 'x'],[url.full, http://h/a],[size, 3]",
		   "[db.statement, select ?],[url.full, http://h/a],[size, 3]");
	check_tags(PROVIDER_METERS, "a=,b=1,token=se,x=cret,http.route=/", "a=,b=1,token=*,http.route=/");
	check_tags(PROVIDER_METERS, "url.full=http://h/a?se,x=cret", "url.full=http://h/a?*");
	check_tags(PROVIDER_METERS, "db.statement=select 1,my.secret=abc", "db.statement=select ?,my.secret=*");
}

static void a_statement_in_the_tag_of_a_meter_does_not_end_at_a_comma(void **state)
{
	const char *const texts[] = { "tags", "a.token=x,db.query.text=update t set a=1,b='x',host=db", "unit", "s" };
	check_arguments(PROVIDER_METERS, texts, "\"a.token=*,db.query.text=update t set a=?,b=?,host=db\"");
}

static void msbuild_loses_its_command_line_and_keeps_its_paths(void **state)
{
	const char *const texts[] = { "commandLine", "-p:Key=x", "projectPath", "/C#/a.csproj" };
	CLEANUP(buffer_free) struct buffer payload = { 0 };
	text_to_utf16z(&payload, texts[1]);
	text_to_utf16z(&payload, texts[3]);
	const struct field fields[] = { { texts[0], FIELD_UTF16Z, 0 }, { texts[2], FIELD_UTF16Z, 0 } };
	check_payload(&(struct event_schema){ PROVIDER_BUILD, "Event", .fields = fields, .field_count = 2 }, &payload,
		      "commandLine=\"*\" projectPath=\"/C#/a.csproj\"");
}

static void the_class_of_a_command_tells_its_dialect(void **state)
{
	check_arguments(PROVIDER_DIAGNOSTIC_SOURCE,
			(const char *[]){ "Command", "MySqlConnector.MySqlCommand", "CommandText", "a=\"b\"" }, "a=?");
	check_arguments(PROVIDER_DIAGNOSTIC_SOURCE,
			(const char *[]){ "Command", "Npgsql.NpgsqlCommand", "CommandText", "a=\"b\"" }, "a=\\\"b");
}

static void the_runtime_information_loses_the_command_line(void **state)
{
	CLEANUP(buffer_free) struct buffer payload = { 0 };
	buffer_put(&payload, (uint8_t[25]){ 0 }, 25); // The versions and the start-up's flags.
	text_to_utf16z(&payload, "app --password x");
	buffer_put(&payload, (uint8_t[GUID_SIZE]){ 0 }, GUID_SIZE);
	text_to_utf16z(&payload, "/a#b/libcoreclr.so");
	const struct event_schema schema = { PROVIDER_RUNTIME, "", .id = 187 };
	check_payload(&schema, &payload, "CommandLine=\"*\"");
	check_payload(&schema, &payload, "/a#b/libcoreclr.so");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_value_is_judged_by_its_key),
		cmocka_unit_test(each_tag_of_a_span_is_judged_by_its_name),
		cmocka_unit_test(a_secret_does_not_end_at_what_looks_like_a_tag),
		cmocka_unit_test(msbuild_loses_its_command_line_and_keeps_its_paths),
		cmocka_unit_test(the_class_of_a_command_tells_its_dialect),
		cmocka_unit_test(the_runtime_information_loses_the_command_line),
		cmocka_unit_test(a_statement_in_the_tag_of_a_meter_does_not_end_at_a_comma),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
