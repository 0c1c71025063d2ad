#include "events/redaction.h"

#include "events/request_events.h"
#include "tests/unit/unit.h"

static void check(void (*redact)(struct buffer *out, const char *text), const char *text, const char *expected)
{
	CLEANUP(buffer_free) struct buffer out = { 0 };
	redact(&out, text);
	assert_string_equal(buffer_string(&out), expected ?: text);
}

static void sql(struct buffer *out, const char *text)
{
	redact_sql(out, text, false);
}

static void mysql(struct buffer *out, const char *text)
{
	redact_sql(out, text, true);
}

static void a_url_keeps_its_host_and_path(void **state)
{
	check(redact_url, "https://me:pw@host:8/a/b?c=d#e", "https://*@host:8/a/b?*");
	check(redact_url, "/a#token=x", "/a#*");
	check(redact_url, "/a;jsessionid=x", "/a;*");
	check(redact_url, "//me:p@w@host", "//*@host");
	check(redact_url, "postgres://me:p/w?x@host/db", "postgres://*@host/db");
	check(redact_url, "http://host:80/@me", NULL);
	check(redact_url, "http://[::1]/@me?", NULL);
	check(redact_url, "", NULL);
}

static void a_mark_in_a_route_value_leaves_the_template_whole(void **state)
{
	check(redact_request_path, "/a;jsessionid=x/b", "/a;*/b");
	check(redact_route_values, "[url, http://me:pw@host/a?b=c", "[url, http://*@host/a?*");
	check(redact_route_values, "[a, 1],[cart, c;session=se],[x, cret]", "[a, 1],[cart, c;*]");
	for (const char *mark = "?#;"; *mark; mark++) {
		CLEANUP(freep) char *path = xasprintf("/tags/c%cx/items/7%c", *mark, *mark);
		CLEANUP(freep) char *values = xasprintf("[tag, c%cx],[id, 7%c]", *mark, *mark);
		CLEANUP(buffer_free) struct buffer kept_path = { 0 }, kept_values = { 0 }, route = { 0 };
		redact_request_path(&kept_path, path);
		redact_route_values(&kept_values, values);
		assert_null(strchr(buffer_string(&kept_path), 'x') ?: strchr(buffer_string(&kept_values), 'x'));
		route_template_put(&route, buffer_string(&kept_path), buffer_string(&kept_values));
		assert_string_equal(buffer_string(&route), "/tags/{tag}/items/{id}");
	}
}

static void sql_keeps_its_names_and_parameters(void **state)
{
	check(sql, "SELECT t0.\"It's 1\", `a 2`, [b] FROM t0 WHERE c = $1 AND d = @p0 AND e#> f", NULL);
	check(sql, "x IN ('it''s', N'n', -1.5e3, 0xFF, ARRAY['b]', a], $$a'b$$, $t$a$$b$t$) y",
	      "x IN (?, N?, -?, ?, ARRAY[?, a], ?, ?) y");
	check(sql, "a -- it's\nb/* c /* 'd */ e */f", "a \nb f");
	check(sql, "a = 'c:\\\\' b", "a = ? b");
	check(mysql, "a = \"b\" # it's\nc", "a = ? \nc");
}

static void sql_ends_where_its_literal_might_not(void **state)
{
	check(sql, "a = 'b\\' c' d", "a = ?");
	check(sql, "a = 'b", "a = ?");
	check(sql, "a = $t$b", "a = ?");
	check(sql, "a = q'[it's]' b", "a = ?");
	check(sql, "[it's] = 'b' and [it's]", "?");
	check(sql, "create user me identified by pw", "create user me ?");
}

static void a_message_loses_what_can_be_recognised(void **state)
{
	check(redact_message, "GET 'https://me:pw@host/a?b=c' failed.", "GET 'https://*@host/a?*' failed.");
	check(redact_message, "for /a?b=c&d=e, twice", "for /a?*, twice");
	check(redact_message, "Host=h;PWD = a b;Password='c;''d';Port=1", "Host=h;PWD = *;Password='*';Port=1");
	check(redact_message, "{\"access_token\":\"a\",\"b\":\"Secret=c\",\"d\":1}",
	      "{\"access_token\":\"*\",\"b\":\"Secret=*\",\"d\":1}");
	check(redact_message, "User: me\nPassword: a b\nHost: h", "User: me\nPassword: *\nHost: h");
	check(redact_message, "{'password': 'a', \"token\" : \"b\"}", "{'password': '*', \"token\" : \"*\"}");
	check(redact_message, "\"{\\\"pwd\\\":\\\"a,\\\\\\\"b\\\",\\\"c\\\":1}\"",
	      "\"{\\\"pwd\\\":\\\"*\\\",\\\"c\\\":1}\"");
	check(redact_message, "SecretKey=a;aws_secret_access_key=b;Key=c", "SecretKey=*;aws_secret_access_key=*;Key=c");
	check(redact_message, "Authorization: Basic YTpi\nHost: h", "Authorization: *\nHost: h");
	check(redact_message, "sent Bearer eyJhbGciOi.J9-x_y twice", "sent Bearer * twice");
	check(redact_message, "Why? Bearer was forbidden. Unexpected token: a. See https://host/a. Password=", NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_url_keeps_its_host_and_path),
		cmocka_unit_test(a_mark_in_a_route_value_leaves_the_template_whole),
		cmocka_unit_test(sql_keeps_its_names_and_parameters),
		cmocka_unit_test(sql_ends_where_its_literal_might_not),
		cmocka_unit_test(a_message_loses_what_can_be_recognised),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
