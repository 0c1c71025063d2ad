#include "base/time_units.h"
#include "dotnet/runtime_state.h"
#include "tests/unit/unit.h"

// The main stream has sent nothing since the first second. Both break off, in either order.
static uint64_t gap_start_ns(uint64_t side_complete_ns, bool side_ends_first)
{
	struct stream_source source = { .pid = 1, .queue = queue_create() };
	struct dotnet_runtime runtime = { 0 };
	struct dotnet_session *main = &runtime.sessions[SESSION_EVENTS], *side = &runtime.sessions[SESSION_FIRST_SIDE];
	main->stream = stream_create(STREAM_EVENTS, &source, NS_PER_S, (struct buffer_size){ .mb = 1 });
	side->stream = stream_create(STREAM_EVENTS, &source, side_complete_ns, (struct buffer_size){ .mb = 1 });
	if (side_ends_first) {
		runtime_explain_end(&runtime, SESSION_FIRST_SIDE, SESSION_HUNG_UP);
		stream_destroy(TAKE(side->stream));
	}
	runtime_explain_end(&runtime, SESSION_EVENTS, SESSION_HUNG_UP);
	if (side->stream)
		stream_destroy(side->stream);
	stream_destroy(main->stream);
	queue_destroy(source.queue);
	return runtime.hung_up_after_ns;
}

static void the_gap_of_a_killed_process_is_dated_by_all_its_streams(void **state)
{
	assert_int_equal(gap_start_ns(10 * NS_PER_S, false), 9 * NS_PER_S);
	assert_int_equal(gap_start_ns(10 * NS_PER_S, true), 9 * NS_PER_S);
	assert_int_equal(gap_start_ns(1500 * NS_PER_MS, false), NS_PER_S);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_gap_of_a_killed_process_is_dated_by_all_its_streams),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
