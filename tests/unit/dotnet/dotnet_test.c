// The whole module against fake runtimes: this program, run again with a TMPDIR of its own and a way to misbehave.
#include "dotnet/dotnet.h"
#include "events/gap_notes.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "dotnet/ipc.h"
#include "tests/unit/unit.h"

#define HANG_LIMIT_S 120
#define OK_HEADER(size) "DOTNET_IPC_V1\0" size "\0\xff\0\0\0"
#define SEND(fd, text) send(fd, text, sizeof(text) - 1, MSG_NOSIGNAL)

static void answer_as_old_runtime(int fd, uint8_t set, uint8_t id, bool has_started)
{
	static const char info[IPC_HEADER_SIZE + 44 + 1] = OK_HEADER("\x40"); // Every string is empty.
	if (set == 4)
		SEND(fd, info);
	else if (id > IPC_COLLECT_2)
		SEND(fd, "DOTNET_IPC_V1\0\x18\0\xff\xff\0\0\x85\x13\x13\x80");
	else if (has_started && id == IPC_COLLECT_2)
		SEND(fd, OK_HEADER("\x1c") "session!Nettrace");
	else
		SEND(fd, OK_HEADER("\x1c") "session!");
}

// Prints the set and id of each request.
static void serve(int fd, const char *behaviour)
{
	uint8_t request[1024];
	if (read(fd, request, sizeof(request)) < IPC_HEADER_SIZE)
		return;
	uint8_t set = request[16], id = request[17];
	dprintf(STDOUT_FILENO, "%d.%d ", set, id);
	if (strcmp(behaviour, "old") == 0 || strcmp(behaviour, "starting") == 0)
		answer_as_old_runtime(fd, set, id, strcmp(behaviour, "old") == 0);
	else if (strcmp(behaviour, "lying") == 0)
		SEND(fd, "HTTP/1.1 400 Bad Request\r\n\r\n");
	else if (SEND(fd, "DOTNET_IPC_V1\0\xff\xff\xff\0\0\0") > 0)
		while (SEND(fd, "x") > 0)
			usleep(10000);
}

static void *idle(void *argument)
{
	pause();
	return argument;
}

static struct sockaddr_un address_in(const char *folder, pid_t pid)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	// The key is not the process's start time, as in a time namespace.
	snprintf(address.sun_path, sizeof(address.sun_path), "%s/dotnet-diagnostic-%d-1-socket", folder, pid);
	return address;
}

static int run_fake(const char *behaviour)
{
	struct sockaddr_un address = address_in(getenv("TMPDIR"), getpid());
	int listener = socket(AF_UNIX, SOCK_STREAM, 0);
	pthread_t thread;
	if (bind(listener, (struct sockaddr *)&address, sizeof(address)) < 0 || listen(listener, 8) < 0 ||
	    pthread_create(&thread, NULL, idle, NULL) != 0 || write(STDOUT_FILENO, "\n", 1) != 1)
		return 1;
	for (;;)
		serve(accept(listener, NULL, NULL), behaviour);
}

struct fake {
	pid_t pid;
	int log_fd;
	char folder[32];
};

static struct fake start_fake(const char *behaviour)
{
	struct fake fake = { .folder = "/tmp/fake-runtime-XXXXXX" };
	int log[2];
	assert_non_null(mkdtemp(fake.folder));
	assert_int_equal(pipe2(log, O_CLOEXEC), 0);
	fake.pid = fork();
	if (!fake.pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		dup2(log[1], STDOUT_FILENO);
		setenv("TMPDIR", fake.folder, 1);
		execl("/proc/self/exe", "fake", behaviour, NULL);
		_exit(1);
	}
	close(log[1]);
	fake.log_fd = log[0];
	char ready;
	assert_int_equal(read(fake.log_fd, &ready, 1), 1);
	return fake;
}

static void end_fake(struct fake *fake, const char *expected_requests)
{
	kill(fake->pid, SIGKILL);
	waitpid(fake->pid, NULL, 0);
	struct sockaddr_un address = address_in(fake->folder, fake->pid);
	unlink(address.sun_path);
	rmdir(fake->folder);
	char requests[128] = "";
	assert_true(read(fake->log_fd, requests, sizeof(requests) - 1) >= 0);
	close(fake->log_fd);
	if (expected_requests)
		assert_string_equal(requests, expected_requests);
}

struct recording {
	struct dotnet_settings settings;
	struct dotnet *dotnet;
	int keeper_fd;
	enum dotnet_names names;
	struct gaps gaps;
	char notes[1024];
};

static void on_names(void *context, pid_t pid, enum dotnet_names names, int map_fd)
{
	((struct recording *)context)->names = names;
}

static void on_reached(void *context, pid_t pid, uint64_t time_ns, const struct reached_runtime *runtime)
{
	assert_true(runtime->is_reached);
}

static void on_attached(void *context, pid_t pid, uint64_t time_ns)
{
	assert_int_not_equal(time_ns, 0);
}

static void on_gap(void *context, const struct gap *gap)
{
	gaps_add(&((struct recording *)context)->gaps, gap);
}

static void start(struct recording *recording)
{
	static struct provider provider = { .name = "Demo", .keywords = 1, .level = 4, .arguments = "" };
	static const struct provider_list providers = { .items = &provider, .count = 1 };
	int pair[2];
	assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair), 0);
	*recording = (struct recording){
		.settings = { &providers, .transport = TRANSPORT_STREAM, .jit_symbols = JIT_SYMBOLS_NONE,
			      .types = event_types_create(), .pause_fd = pair[0] },
		.keeper_fd = pair[1],
	};
	struct error err;
	assert_int_equal(dotnet_create(&recording->settings, &recording->dotnet, &err), 0);
	assert_int_equal(dotnet_start(recording->dotnet, false, &err), 0);
}

static void attach(struct recording *recording, pid_t pid)
{
	dotnet_hint(recording->dotnet, pid, HINT_EXISTING);
	while (!dotnet_is_settled(recording->dotnet))
		usleep(1000);
}

static void finish(struct recording *recording)
{
	static const struct dotnet_handlers handlers = {
		.names = on_names, .gap = on_gap, .reached = on_reached, .attached = on_attached
	};
	dotnet_stop(recording->dotnet);
	while (!dotnet_has_stopped(recording->dotnet))
		usleep(1000);
	dotnet_poll(recording->dotnet, UINT64_MAX, &handlers, recording);
	CLEANUP(gap_notes_free) struct gap_notes notes = gap_notes_make(&recording->gaps);
	for (size_t i = 0; i < notes.count; i++) {
		size_t used = strlen(recording->notes);
		snprintf(recording->notes + used, sizeof(recording->notes) - used, "%s\n", notes.items[i].text);
	}
	gaps_free(&recording->gaps);
	dotnet_destroy(recording->dotnet);
	event_types_destroy(recording->settings.types);
	close(recording->settings.pause_fd);
	close(recording->keeper_fd);
}

static void assert_noted(const char *behaviour, bool stop_it, const char *requests, const char *words)
{
	struct fake fake = start_fake(behaviour);
	if (stop_it) {
		kill(fake.pid, SIGSTOP);
		waitpid(fake.pid, NULL, WUNTRACED);
	}
	struct recording recording;
	start(&recording);
	attach(&recording, fake.pid);
	finish(&recording);
	end_fake(&fake, requests);
	CLEANUP(freep) char *pid = xasprintf("(%d)", fake.pid);
	assert_non_null(strstr(recording.notes, words));
	assert_non_null(strstr(recording.notes, pid));
	assert_int_equal(recording.names, NAMES_NONE);
}

static void trickling_runtime_is_asked_once_and_named(void **state)
{
	assert_noted("trickling", false, "4.4 ", "did not answer");
}

static void lying_runtime_is_asked_once_and_named(void **state)
{
	assert_noted("lying", false, "4.4 ", "malformed");
}

static void stopped_runtime_is_named(void **state)
{
	assert_noted("old", true, "", "while stopped");
}

static void lack_of_descriptors_is_the_cause_that_is_named(void **state)
{
	// The search, the connection and each later request need a different number of them.
	for (int spare = 0; spare < 4; spare++) {
		struct fake fake = start_fake("old");
		struct recording recording;
		start(&recording);
		struct rlimit files;
		assert_int_equal(getrlimit(RLIMIT_NOFILE, &files), 0);
		int first_free = dup(STDERR_FILENO);
		close(first_free);
		assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ first_free + spare, files.rlim_max }), 0);
		attach(&recording, fake.pid);
		assert_int_equal(setrlimit(RLIMIT_NOFILE, &files), 0);
		finish(&recording);
		end_fake(&fake, NULL);
		assert_true(spare > 1 || *recording.notes);
		assert_true(!*recording.notes || strstr(recording.notes, "limit on open files"));
		assert_null(strstr(recording.notes, "TMPDIR"));
		assert_null(strstr(recording.notes, "malformed"));
	}
}

static void held_runtime_steps_down_to_a_known_command_before_its_release(void **state)
{
	struct fake fake = start_fake("old");
	struct recording recording;
	start(&recording);
	pid_t released;
	assert_int_equal(write(recording.keeper_fd, &fake.pid, sizeof(fake.pid)), sizeof(fake.pid));
	assert_int_equal(read(recording.keeper_fd, &released, sizeof(released)), sizeof(released));
	assert_int_equal(released, fake.pid);
	end_fake(&fake, "4.4 2.6 2.5 2.4 2.3 ");
	finish(&recording);
}

static void session_is_stopped_once_even_if_its_stream_never_ends(void **state)
{
	assert_noted("old", false, "4.4 2.6 2.5 2.4 2.3 2.1 ", "did not end its session");
}

static void session_of_a_starting_runtime_is_closed_and_never_stopped(void **state)
{
	struct fake fake = start_fake("starting");
	struct recording recording;
	start(&recording);
	attach(&recording, fake.pid);
	finish(&recording);
	end_fake(&fake, "4.4 2.6 2.5 2.4 2.3 ");
}

static void socket_of_another_process_gets_no_request(void **state)
{
	struct fake wanted = start_fake("old"), other = start_fake("old");
	struct sockaddr_un from = address_in(other.folder, other.pid), to = address_in(wanted.folder, wanted.pid);
	assert_int_equal(rename(from.sun_path, to.sun_path), 0);
	struct recording recording;
	start(&recording);
	attach(&recording, wanted.pid);
	finish(&recording);
	end_fake(&wanted, "");
	end_fake(&other, "");
}

int main(int argc, char **argv)
{
	if (argc > 1)
		return run_fake(argv[1]);
	alarm(HANG_LIMIT_S);
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(trickling_runtime_is_asked_once_and_named),
		cmocka_unit_test(lying_runtime_is_asked_once_and_named),
		cmocka_unit_test(stopped_runtime_is_named),
		cmocka_unit_test(lack_of_descriptors_is_the_cause_that_is_named),
		cmocka_unit_test(held_runtime_steps_down_to_a_known_command_before_its_release),
		cmocka_unit_test(session_is_stopped_once_even_if_its_stream_never_ends),
		cmocka_unit_test(session_of_a_starting_runtime_is_closed_and_never_stopped),
		cmocka_unit_test(socket_of_another_process_gets_no_request),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
