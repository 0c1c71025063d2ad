#include "dotnet/providers.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "base/text.h"
#include "dotnet/span_filter.h"
#include "nettrace-format/schema.h"
#include "tests/unit/unit.h"

#define RT "Microsoft-Windows-DotNETRuntime"
#define REQUEST(...) (&(struct event_request){ __VA_ARGS__ })

// Returns the kernel sources. `expected` is "[name keywords level arguments]" for each provider.
static unsigned assert_gives(const struct event_request *request, const char *expected)
{
	CLEANUP(provider_list_free) struct provider_list list = { 0 };
	CLEANUP(buffer_free) struct buffer text = { 0 };
	unsigned sources = 0;
	struct error err;
	if (providers_resolve(request, &list, &sources, &err) < 0)
		fail_msg("%s", err.cause);
	for (size_t i = 0; i < list.count; i++) {
		const struct provider *p = &list.items[i];
		buffer_printf(&text, "[%s %" PRIx64 " %u %s]", p->name, p->keywords, p->level, p->arguments);
	}
	assert_string_equal(buffer_string(&text), expected);
	return sources;
}

static void assert_refused(const struct event_request *request, const char *words)
{
	struct provider_list list;
	unsigned sources;
	struct error err;
	assert_true(providers_resolve(request, &list, &sources, &err) < 0);
	assert_int_equal(err.kind, ERROR_INPUT);
	if (!strstr(err.cause, words) && !strstr(err.remedy, words))
		fail_msg("\"%s\" is not in: %s %s", words, err.cause, err.remedy);
}

static void specifications_follow_the_grammar(void **state)
{
	assert_gives(REQUEST(.providers = "A,B:10,C::2,D:1:9"), "[A 0 4 ][B 10 4 ][C 0 2 ][D 1 5 ]");
	assert_gives(REQUEST(.providers = "*A,B:*:Warning"), "[A ffffffffffffffff 5 ][B ffffffffffffffff 3 ]");
	assert_gives(REQUEST(.providers = "A:1:4:k=\"a,b;c\";u=x:y;e=;,B"), "[A 1 4 k=\"a,b;c\";u=x:y;e=][B 0 4 ]");
	assert_gives(REQUEST(.providers = "A:::k=\\\"a;\\r\\nb\\\""), "[A 0 4 k=\"a;\r\nb\"]");
	assert_gives(REQUEST(.providers = "A:1:5,a:2:0:k=v"), "[A 3 0 k=v]");
	assert_gives(REQUEST(.providers = RT ":gc+exception"), "[" RT " 8001 4 ]");
}

static void pasted_text_is_forgiven(void **state)
{
	assert_gives(REQUEST(.providers = " system.runtime : 0X1F : Info : k = v ,\r\n"), "[System.Runtime 1f 4 k=v]");
	assert_gives(REQUEST(.providers = "A:1\r\nB:2\r\n"), "[A 1 4 ][B 2 4 ]");
	assert_gives(REQUEST(.providers = "\ufeff“My‑Source:1,B:1:4:k=v”\u00a0"), "[My-Source 1 4 ][B 1 4 k=v]");
	assert_gives(REQUEST(.providers = "‘A:1:4:k=“a,b”’, 'B'"), "[A 1 4 k=a,b][B 0 4 ]");
	assert_gives(REQUEST(.clr_events = " GC + Exception,\r", .clr_event_level = "“Verbose”"), "[" RT " 8001 5 ]");
	assert_int_equal(assert_gives(REQUEST(.profiles = "CPU_Sampling, thread–time,\r\n"), ""),
			 KERNEL_CPU_SAMPLES | KERNEL_WAITS);
}

static void profiles_and_keywords_unite_and_typed_providers_replace_them(void **state)
{
	assert_gives(REQUEST(.profiles = "dotnet-common,gc-verbose", .clr_events = "contention"),
		     "[" RT " 100003c01f 5 ]");
	assert_gives(REQUEST(.providers = RT ":4:2", .profiles = "gc-verbose", .clr_events = "jit"), "[" RT " 4 2 ]");
	assert_gives(REQUEST(.clr_events = "waithandle"), "[" RT " 40000000000 5 ]");
	assert_gives(REQUEST(.clr_event_level = "5"), "");
}

static void all_profiles_fit_one_request(void **state)
{
	CLEANUP(buffer_free) struct buffer names = { 0 };
	for (size_t i = 0; i < profile_count; i++)
		buffer_printf(&names, "%s,", profiles[i].name);
	CLEANUP(provider_list_free) struct provider_list list = { 0 };
	unsigned sources;
	struct error err;
	assert_int_equal(providers_resolve(REQUEST(.profiles = buffer_string(&names)), &list, &sources, &err), 0);
	assert_int_equal(list.count, 15);
}

static void spans_share_the_one_filter_and_found_names_fill_the_room(void **state)
{
	CLEANUP(provider_list_free) struct provider_list list = { 0 };
	unsigned sources;
	struct error err;
	assert_int_equal(
		providers_resolve(REQUEST(.profiles = "requests", .spans = "Npgsql, Shop.*"), &list, &sources, &err),
		0);
	const char *arguments = provider_list_find(&list, PROVIDER_DIAGNOSTIC_SOURCE)->arguments;
	assert_true(text_starts_with(arguments, FILTER_START "[AS]Npgsql/-Propagate:-SpanId;ParentSpanId"));
	assert_non_null(strstr(arguments, "\r\n[AS]Shop/-Propagate:"));
	assert_non_null(strstr(arguments, "BeginRequest"));
	assert_null(strstr(arguments, "[AS]*"));

	CLEANUP(source_names_free) struct source_names names = { .patterns = &list.span_sources };
	for (int i = 0; i < 1000; i++)
		buffer_printf(&names.by_rank[0], "Shop.%d%c", i / 2, 0);
	bool is_cut;
	size_t room = provider_list_room(&list);
	CLEANUP(freep) char *widened = source_names_widen(&names, arguments, room, &is_cut);
	assert_true(is_cut);
	assert_in_range(strlen(widened) - strlen(arguments), room - 300, room);
	assert_null(strstr(strstr(widened, "[AS]Shop.1/") + 1, "[AS]Shop.1/"));
	assert_non_null(strstr(widened, arguments + strlen(FILTER_START)));
}

static void mistakes_get_a_hint(void **state)
{
	assert_refused(REQUEST(.profiles = "gc-verbos"), "gc-verbose?");
	assert_refused(REQUEST(.profiles = "dotnet-sampled-thread-time"), "cpu-sampling,thread-time");
	assert_refused(REQUEST(.clr_events = "gc+exceptions"), "exception?");
	assert_refused(REQUEST(.providers = "A:1:verbos"), "verbose?");
	assert_refused(REQUEST(.providers = "A:-1"), "hexadecimal");
	assert_refused(REQUEST(.providers = "A:10000000000000000"), "hexadecimal");
	assert_refused(REQUEST(.providers = "A:1:4:k=a;b"), "double quotes");
	assert_refused(REQUEST(.providers = "A:1:4:k=\"a"), "not closed");
	assert_refused(REQUEST(.providers = "A:1:4:k=1;k=2"), "twice");
	assert_refused(REQUEST(.providers = "A:::k=1,A:::j=2"), "twice");
	assert_refused(REQUEST(.providers = "A:::k=\\q"), "escape");
	assert_refused(REQUEST(.providers = " , "), "empty");
}

static void nothing_that_harms_a_runtime_gets_through(void **state)
{
	assert_refused(REQUEST(.providers = "*"), "needs a name");
	assert_refused(REQUEST(.providers = "**:1:5"), "needs a name");
	assert_refused(REQUEST(.providers = ":1:5"), "needs a name");
	CLEANUP(buffer_free) struct buffer text = { 0 };
	for (int i = 0; i < 65; i++)
		buffer_printf(&text, "P%d,", i);
	assert_refused(REQUEST(.providers = buffer_string(&text)), "at most 64");
	text.size = 0;
	buffer_printf(&text, "A:::k=%033000d", 0);
	assert_refused(REQUEST(.providers = buffer_string(&text)), "at most 65535");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(specifications_follow_the_grammar),
		cmocka_unit_test(pasted_text_is_forgiven),
		cmocka_unit_test(profiles_and_keywords_unite_and_typed_providers_replace_them),
		cmocka_unit_test(all_profiles_fit_one_request),
		cmocka_unit_test(spans_share_the_one_filter_and_found_names_fill_the_room),
		cmocka_unit_test(mistakes_get_a_hint),
		cmocka_unit_test(nothing_that_harms_a_runtime_gets_through),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
