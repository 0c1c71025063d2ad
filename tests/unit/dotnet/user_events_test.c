// Which of these runs depends on the kernel. tests/guest has one with user_events.
#include "dotnet/user_events.h"

#include <sched.h>
#include <sys/mount.h>
#include <tracefs.h>

#include "tests/unit/unit.h"

#define POLL_PERIOD_US 10000
#define MAX_POLLS 3000

static struct provider items[] = { { .name = "Demo" }, { .name = "Other" } };
static const struct provider_list providers = { .items = items, .count = ARRAY_SIZE(items) };

static bool kernel_has_user_events(struct error *err)
{
	// The check may mount tracefs. Where that is possible, so is keeping the mount to this process.
	if (unshare(CLONE_NEWNS) == 0)
		assert_int_equal(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL), 0);
	return user_events_check(err) == 0;
}

static void a_machine_without_it_gets_cause_and_remedy(void **state)
{
	struct error checked, created;
	if (kernel_has_user_events(&checked))
		skip();
	struct user_events *events = NULL;
	assert_true(user_events_create(&providers, &events, &created) < 0);
	assert_int_equal(created.kind, ERROR_MACHINE);
	assert_string_equal(created.cause, checked.cause);
	assert_non_null(strstr(created.cause, "user_events"));
	assert_non_null(strstr(created.remedy, "--dotnet-transport stream"));
}

static bool tracepoint_exists(const char *name)
{
	return tracefs_event_file_exists(NULL, "user_events", name, "id");
}

static void recorders_with_one_pid_get_their_own_tracepoints_and_remove_them(void **state)
{
	struct error err;
	if (!kernel_has_user_events(&err)) {
		print_message("%s\n", err.cause);
		skip();
	}
	struct user_events *first = NULL, *second = NULL;
	assert_int_equal(user_events_create(&providers, &first, &err), 0);
	assert_int_equal(user_events_create(&providers, &second, &err), 0);
	size_t count;
	const uint32_t *ids = user_events_ids(first, &count);
	assert_int_equal(count, providers.count);
	assert_int_not_equal(ids[0], ids[1]);
	assert_int_not_equal(ids[0], user_events_ids(second, &count)[0]);

	CLEANUP(freep) char *name = strdup(user_events_name(first, 1));
	assert_true(tracepoint_exists(name));
	user_events_destroy(first);
	// The kernel deletes it from a work queue.
	for (int tries = 0; tracepoint_exists(name) && tries < MAX_POLLS; tries++)
		usleep(POLL_PERIOD_US);
	assert_false(tracepoint_exists(name));
	assert_true(tracepoint_exists(user_events_name(second, 1)));
	user_events_destroy(second);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_machine_without_it_gets_cause_and_remedy),
		cmocka_unit_test(recorders_with_one_pid_get_their_own_tracepoints_and_remove_them),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
