#include "tests/unit/record/continuous/scratch_folder.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/file.h"
#include "linux/clock.h"
#include "record/continuous/file_command.h"
#include "record/continuous/file_store.h"

#define PATIENCE_NS (60 * NS_PER_S)

static int set_up(void **state)
{
	*state = scratch_folder_enter();
	return 0;
}

static int tear_down(void **state)
{
	CLEANUP(freep) char *folder = *state;
	return remove_tree(folder);
}

static bool exists(const char *path)
{
	struct stat status;
	return lstat(path, &status) == 0;
}

static void make_file(const char *path, size_t size)
{
	CLEANUP(closep) int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	assert_int_equal(ftruncate(fd, size), 0);
}

static void wait_for_file(const char *path)
{
	for (uint64_t end_ns = clock_now_ns() + PATIENCE_NS; !exists(path); poll(NULL, 0, 2))
		assert_true(clock_now_ns() < end_ns);
}

static struct file_store *open_store(void **state, uint64_t keep_bytes, const char *command)
{
	struct file_store *store;
	struct error err;
	struct file_store_settings settings = { { 0, keep_bytes, command, PATIENCE_NS }, *state, geteuid(), 0 };
	assert_int_equal(file_store_create(&settings, &store, &err), 0);
	assert_int_equal(file_store_start(store, &err), 0);
	return store;
}

static int close_store(struct file_store *store, struct buffer *notices)
{
	struct error err;
	int rc = file_store_finish(store, &(struct interrupts){ 0 }, &err);
	for (char *line; notices && (line = notices_take(file_store_notices(store))); free(line))
		buffer_printf(notices, "%s\n", line);
	file_store_destroy(store);
	return rc;
}

static struct file_custody *begin_trace(struct file_store *store, const char *name, size_t size)
{
	struct file_custody *custody = file_store_expect(store, name, 0);
	custody->claim(custody);
	CLEANUP(freep) char *part = xasprintf("%s.part", name);
	make_file(part, size);
	return custody;
}

static void write_trace(struct file_store *store, const char *name, size_t size, int failure)
{
	struct file_custody *custody = begin_trace(store, name, size);
	free(custody->hand_over(custody, 1, true, failure));
}

static void pruning_takes_the_oldest_of_our_files_and_nothing_that_took_their_names(void **state)
{
	make_file("users.nettrace", 9000);
	struct file_store *store = open_store(state, 0, NULL);
	static const char *const names[] = { "1.nettrace", "2.nettrace", "3.nettrace", "4.nettrace", "5.nettrace" };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		write_trace(store, names[i], 14, 0);
	assert_int_equal(close_store(store, NULL), 0);
	assert_int_equal(unlink("1.nettrace"), 0);
	assert_int_equal(symlink("users.nettrace", "1.nettrace"), 0); // Of the same size.
	make_file("2.nettrace", 15);

	store = open_store(state, 30, NULL);
	write_trace(store, "6.nettrace", 14, 0);
	assert_int_equal(file_store_bytes(store), 28);
	assert_int_equal(close_store(store, NULL), 0);
	assert_int_equal(count_matches("[34].nettrace"), 0);
	assert_int_equal(count_matches("*.nettrace"), 5);
}

static void a_running_recorders_files_are_left_alone_and_a_killed_ones_are_taken_over(void **state)
{
	struct file_store *first = open_store(state, 0, NULL);
	write_trace(first, "a1.nettrace", 100, 0);
	struct file_custody *live = begin_trace(first, "a2.nettrace", 100);
	struct file_store *second = open_store(state, 1, "echo \"${1##*/}\" >>shipped");
	write_trace(second, "b1.nettrace", 100, 0);
	assert_int_equal(close_store(second, NULL), 0);
	assert_true(exists("a1.nettrace") && exists("a2.nettrace.part") && exists("b1.nettrace"));

	live->give_up(live);
	close_store(first, NULL);
	assert_int_equal(close_store(open_store(state, 0, "echo \"${1##*/}\" >>shipped"), NULL), 0);
	CLEANUP(buffer_free) struct buffer shipped = { 0 };
	assert_int_equal(file_read_all(AT_FDCWD, "shipped", 1000, &shipped), 0);
	assert_string_equal(buffer_string(&shipped), "b1.nettrace\na1.nettrace\na2_unfinished.nettrace\n");
}

static void a_file_that_failed_outlives_those_that_were_shipped_and_is_tried_again(void **state)
{
	static const char command[] = "case $1 in *1.nettrace) test -e up || exit 7;; esac; touch \"$1.sent\"";
	struct file_store *store = open_store(state, 300, command);
	write_trace(store, "1.nettrace", 100, 0);
	write_trace(store, "2.nettrace", 100, 0);
	write_trace(store, "3.nettrace", 100, 0);
	wait_for_file("3.nettrace.sent");
	write_trace(store, "4.nettrace", 100, 0);
	assert_true(exists("1.nettrace") && !exists("2.nettrace"));
	make_file("up", 0);
	CLEANUP(buffer_free) struct buffer notices = { 0 };
	write_trace(store, "5.nettrace", 0, 0);
	wait_for_file("1.nettrace.sent");
	assert_int_equal(close_store(store, &notices), 0);
	assert_non_null(strstr(buffer_string(&notices), "1.nettrace: it exited with 7"));
}

static void the_bound_holds_when_nothing_can_be_shipped_and_the_loss_is_told(void **state)
{
	struct file_store *store = open_store(state, 150, "false");
	write_trace(store, "1.nettrace", 100, 0);
	write_trace(store, "2.nettrace", 100, 0);
	CLEANUP(buffer_free) struct buffer notices = { 0 };
	assert_int_equal(close_store(store, &notices), -ECHILD);
	assert_true(!exists("1.nettrace") && exists("2.nettrace"));
	assert_non_null(strstr(buffer_string(&notices), "1.nettrace before --on-file had succeeded"));
}

static void a_full_disk_prunes_below_the_bound(void **state)
{
	struct file_store *store = open_store(state, 1 << 30, NULL);
	static const char *const names[] = { "1.nettrace", "2.nettrace", "3.nettrace", "4.nettrace" };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		write_trace(store, names[i], 1 << 20, 0);
	write_trace(store, "5.nettrace", 100, -ENOSPC);
	assert_int_equal(close_store(store, NULL), 0);
	assert_true(count_matches("*") == 2 && exists("4.nettrace") && exists("5_unfinished.nettrace"));
}

static void a_disk_that_stays_full_does_not_cost_every_file(void **state)
{
	struct file_store *store = open_store(state, 1 << 30, NULL);
	for (int i = 0; i < 40; i++) {
		CLEANUP(freep) char *name = xasprintf("%02d.nettrace", i);
		write_trace(store, name, i < 20 ? 1 << 20 : 100, i < 20 ? 0 : -ENOSPC);
	}
	assert_int_equal(close_store(store, NULL), 0);
	assert_in_range(count_matches("??.nettrace"), 8, 11);
	assert_true(exists("19.nettrace"));
}

static void another_users_ledger_is_refused(void **state)
{
	CLEANUP(freep) char *name = xasprintf(".rec-trace.%u", geteuid() + 1);
	assert_int_equal(mkdir(name, 0777), 0);
	struct file_store *store;
	struct error err;
	assert_int_equal(file_store_create(&(struct file_store_settings){ .folder = *state, .owner = geteuid() + 1 },
					   &store, &err),
			 -EPERM);
}

static void a_forged_entry_for_a_file_that_is_no_trace_is_dropped(void **state)
{
	close_store(open_store(state, 0, NULL), NULL);
	make_file("notes.txt", 5);
	make_file("draft.part", 5);
	static const char *const markers[] = { "notes.txt.5.due", "draft.0.open", "...0.done", "x.nettrace.-1.due" };
	for (size_t i = 0; i < ARRAY_SIZE(markers); i++) {
		CLEANUP(freep) char *path = xasprintf(".rec-trace.%u/0/%s", geteuid(), markers[i]);
		make_file(path, 0);
	}
	struct file_store *store = open_store(state, 1, "touch \"$1.sent\"");
	write_trace(store, "1.nettrace", 100, 0);
	assert_int_equal(close_store(store, NULL), 0);
	assert_true(exists("notes.txt") && exists("draft.part"));
	assert_int_equal(count_matches("*.sent"), 1);
}

static void under_sudo_the_ledger_is_that_users_and_reaches_only_their_files(void **state)
{
	if (geteuid())
		skip();
	setenv("SUDO_UID", "1234", 1);
	setenv("SUDO_GID", "1234", 1);
	struct file_store_settings settings = { { .keep_bytes = 1 }, *state, .owner = 1234 };
	struct file_store *store;
	struct error err;
	int rc = file_store_create(&settings, &store, &err);
	unsetenv("SUDO_UID");
	assert_int_equal(rc, 0);
	struct stat lock;
	assert_int_equal(stat(".rec-trace.1234/0/lock", &lock), 0);
	assert_int_equal(lock.st_uid, 1234);

	static const char *const names[] = { "1_roots.nettrace", "2.nettrace", "3.nettrace" };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		CLEANUP(freep) char *marker = xasprintf(".rec-trace.1234/0/%s.5.done", names[i]);
		make_file(marker, 0);
		make_file(names[i], 5);
		assert_int_equal(chown(names[i], i ? 1234 : 0, 0), 0);
	}
	assert_int_equal(file_store_start(store, &err), 0);
	assert_int_equal(close_store(store, NULL), 0);
	assert_true(exists(names[0]) && !exists(names[1]) && exists(names[2]));
}

static void no_command_runs_in_a_folder_that_another_user_put_in_a_shared_one(void **state)
{
	if (geteuid())
		skip();
	assert_int_equal(mkdir("shared", 0755) | mkdir("shared/theirs", 0755) | mkdir("shared/theirs/out", 0700), 0);
	assert_int_equal(chown("shared/theirs", 1234, 1234), 0);
	CLEANUP(freep) char *folder = realpath("shared/theirs/out", NULL);
	close_store(open_store((void **)&folder, 0, "true"), NULL); // Only root can have given them that one.

	assert_int_equal(chmod("shared", 01777), 0);
	close_store(open_store((void **)&folder, 1, NULL), NULL);
	struct file_store *store;
	struct error err;
	assert_int_equal(file_store_create(&(struct file_store_settings){ { .on_file = "true" }, .folder = folder },
					   &store, &err),
			 -EPERM);
	assert_non_null(strstr(err.cause, "shared/theirs is another user's"));
}

static int run(const char *text, const char *path, uint64_t timeout_ns, struct buffer *output)
{
	struct error err;
	output->size = 0;
	return file_command_run(&(struct file_command){ text, timeout_ns, -1, 0 }, path, output, &err);
}

static void the_path_is_an_argument_and_never_shell_text(void **state)
{
	static const char path[] = "/a  b'\"; $(touch x) `touch x` *";
	static const char *const commands[] = { "printf %s", "printf %s ;\n", "printf %s \"$1\"", "printf %s \"$@\"" };
	CLEANUP(buffer_free) struct buffer output = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		assert_int_equal(run(commands[i], path, PATIENCE_NS, &output), 0);
		assert_string_equal(buffer_string(&output), path);
	}
	assert_false(exists("x"));
}

// As a container's first process, the recorder gets every orphan.
static void a_command_that_hangs_floods_or_leaves_children_leaves_no_process(void **state)
{
	assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
	CLEANUP(buffer_free) struct buffer output = { 0 };
	assert_int_equal(run("trap '' TERM; sleep 1000 & yes \"$1\"", "y", 100 * NS_PER_MS, &output), -ETIMEDOUT);
	assert_int_equal(run("sleep 1000 & seq 300000; echo \"$1\"", "end", PATIENCE_NS, &output), 0);
	assert_in_range(output.size, 11, 4096);
	assert_string_equal(buffer_string(&output) + output.size - 11, "300000\nend\n");
	// On a crowded machine, a killed process may die only after its command has been given up.
	for (uint64_t end_ns = clock_now_ns() + PATIENCE_NS;
	     waitid(P_ALL, 0, &(siginfo_t){ 0 }, WEXITED | WNOHANG | WNOWAIT) == 0;) {
		assert_true(clock_now_ns() < end_ns);
		assert_int_equal(run("true", "", PATIENCE_NS, &output), 0);
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(pruning_takes_the_oldest_of_our_files_and_nothing_that_took_their_names),
		TEST(a_running_recorders_files_are_left_alone_and_a_killed_ones_are_taken_over),
		TEST(a_file_that_failed_outlives_those_that_were_shipped_and_is_tried_again),
		TEST(the_bound_holds_when_nothing_can_be_shipped_and_the_loss_is_told),
		TEST(a_full_disk_prunes_below_the_bound),
		TEST(a_disk_that_stays_full_does_not_cost_every_file),
		TEST(another_users_ledger_is_refused),
		TEST(a_forged_entry_for_a_file_that_is_no_trace_is_dropped),
		TEST(under_sudo_the_ledger_is_that_users_and_reaches_only_their_files),
		TEST(no_command_runs_in_a_folder_that_another_user_put_in_a_shared_one),
		TEST(the_path_is_an_argument_and_never_shell_text),
		TEST(a_command_that_hangs_floods_or_leaves_children_leaves_no_process),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
