// What bounds a snapshot, against a process that sends what no runtime would.
#include "dotnet/heap_snapshot.h"

#include <sys/socket.h>

#include "base/file.h"
#include "base/memory_budget.h"
#include "dotnet/event_sorter.h"
#include "linux/clock.h"
#include "tests/unit/unit.h"

// The process starts a session, sends a little, and never ends it.
static int take_snapshot(uint64_t room, uint64_t deadline_ns)
{
	static const uint8_t reply_and_events[2000] = "DOTNET_IPC_V1\0\x1c\0\xff\0\0\0\1";
	int fds[2];
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds), 0);
	CLEANUP(closep) int runtime_fd = fds[1];
	assert_int_equal(file_write_all(runtime_fd, reply_and_events, sizeof(reply_and_events)), 0);
	CLEANUP(heap_target_close)
	struct heap_target target = { .process.pid = getpid(),
				      .endpoint = endpoint_of_keeper(-1),
				      .command = IPC_COLLECT_2,
				      .room = room,
				      .deadline_ns = deadline_ns };
	target.endpoint.connection_fd = fds[0];
	struct error err;
	assert_int_equal(jobs_create(clock_now_ns, &target.jobs, &err), 0);
	return heap_target_snapshot(&target, NULL, NULL, &(int){ 0 }, &err);
}

static void a_process_may_send_only_so_much(void **state)
{
	assert_int_equal(take_snapshot(1000, UINT64_MAX), -EFBIG);
}

static void a_process_that_still_sends_at_the_deadline_is_given_up(void **state)
{
	assert_int_equal(take_snapshot(UINT64_MAX, clock_now_ns()), -ETIME);
}

static void count_event(void *count, const struct stream_event *event)
{
	++*(size_t *)count;
}

static void events_from_the_future_do_not_pile_up(void **state)
{
	static const uint8_t payload[60000];
	CLEANUP(event_sorter_free) struct event_sorter sorter = { 0 };
	size_t added = 2 * memory_share(MEMORY_DOTNET_QUEUE) / sizeof(payload), visited = 0;
	for (size_t i = 0; i < added; i++) {
		event_sorter_add(&sorter, &(struct stream_event){ UINT64_MAX - i,
								  .payload = cursor_over(payload, sizeof(payload)) });
		event_sorter_make_room(&sorter, count_event, &visited);
		assert_true(sorter.bytes <= memory_share(MEMORY_DOTNET_QUEUE));
	}
	assert_int_equal(visited + sorter.count, added);
	assert_true(sorter.count > added / 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_process_may_send_only_so_much),
		cmocka_unit_test(a_process_that_still_sends_at_the_deadline_is_given_up),
		cmocka_unit_test(events_from_the_future_do_not_pile_up),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
