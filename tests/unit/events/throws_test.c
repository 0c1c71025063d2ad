#include "events/throws.h"

#include "base/text.h"
#include "base/time_units.h"
#include "nettrace-format/runtime_events.h"
#include "tests/unit/unit.h"

#define DISPATCH "System.Runtime.ExceptionServices.ExceptionDispatchInfo.Throw()"

static bool is_helper(const char *method, bool is_app_code)
{
	return throw_site_add_frame(&(struct throw_site){ 0 }, method, is_app_code);
}

static void helpers_are_told_from_methods_that_throw(void **state)
{
	assert_true(is_helper("System.Runtime.EH.DispatchEx(value class A.B&)", false));
	assert_true(is_helper("System.Threading.CancellationToken.ThrowIfCancellationRequested()", false));
	assert_true(is_helper("System.ArgumentNullException::Throw(string)", false));
	assert_true(is_helper("Shop.ThrowHelper.NotFound()", true));
	assert_false(is_helper("Shop.Dice.Throw()", true));
	assert_false(is_helper("System.IO.File.Open(class System.ThrowHelper)", false));
}

// An exception in `method`, raised there or by an await.
static bool is_rethrow(struct throws *throws, uint64_t ms, const char *message, bool awaits, const char *method)
{
	struct event_schema schema = { PROVIDER_RUNTIME, "", .id = RUNTIME_EXCEPTION_START, .version = 1 };
	CLEANUP(freep) struct event_description *description = event_describe(&schema);
	CLEANUP(buffer_free) struct buffer payload = { 0 };
	text_to_utf16z(&payload, "System.TimeoutException");
	text_to_utf16z(&payload, message);
	struct throw_site site = { 0 };
	throw_site_add_frame(&site, awaits ? DISPATCH : NULL, false);
	throw_site_add_frame(&site, method, true);
	struct keyed_event event = { ms * NS_PER_MS, .description = description,
				     cursor_over(payload.data, payload.size) };
	return throws_is_rethrow(throws, &event, &site);
}

static void an_await_rethrows_what_was_thrown_however_long_before(void **state)
{
	CLEANUP(throws_free) struct throws throws = { 0 };
	assert_false(is_rethrow(&throws, 0, "a", false, "A.Run"));
	assert_true(is_rethrow(&throws, 60000, "a", true, "A.Run"));
	assert_false(is_rethrow(&throws, 60001, "b", true, "A.Run"));
}

static void a_stored_exception_is_thrown_where_it_first_appears(void **state)
{
	CLEANUP(throws_free) struct throws throws = { 0 };
	for (uint64_t ms = 0; ms < 3; ms++) {
		assert_false(is_rethrow(&throws, ms, "a", true, "A.Inner"));
		assert_true(is_rethrow(&throws, ms, "a", true, "A.Outer"));
	}
	assert_false(is_rethrow(&throws, 5000, "a", true, "B.Inner"));
	assert_true(is_rethrow(&throws, 5000, "a", true, "A.Outer"));
}

static void a_storm_of_different_messages_keeps_the_recent_ones(void **state)
{
	CLEANUP(throws_free) struct throws throws = { 0 };
	for (int i = 0; i < 40000; i++) {
		CLEANUP(freep) char *message = xasprintf("%d", i);
		CLEANUP(freep) char *earlier = xasprintf("%d", MAX(i - 10, 0));
		assert_false(is_rethrow(&throws, i, message, false, "A.Inner"));
		assert_true(is_rethrow(&throws, i, earlier, true, "A.Outer"));
	}
	assert_true(throws.origins.count < 20000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(helpers_are_told_from_methods_that_throw),
		cmocka_unit_test(an_await_rethrows_what_was_thrown_however_long_before),
		cmocka_unit_test(a_stored_exception_is_thrown_where_it_first_appears),
		cmocka_unit_test(a_storm_of_different_messages_keeps_the_recent_ones),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
