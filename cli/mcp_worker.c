#include "cli/mcp_worker.h"

#include <fcntl.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "cli/trace_options.h"
#include "linux/clock.h"
#include "trace/progress.h"

#define CONTROL_FD 3
#define PROGRESS_INTERVAL_NS (250 * NS_PER_MS)
#define READ_SIZE 65536
#define MAX_OUTPUT_SIZE ((size_t)64 << 20)

struct worker_order {
	size_t max_size;
	char words[MCP_MAX_WORDS_SIZE]; // Only those that are used are sent.
};

// What the worker and its child tell the server.
struct worker_report {
	uint64_t done_bytes, total_bytes;
	int32_t has_ended, wait_status;
};

struct worker_state {
	char *path; // Of the last call's trace.
	struct stat status;
	struct trace *trace; // NULL if it did not open, or a verb has it.
	int failure;
	struct error err;
	uint64_t earlier_bytes, progress_due_ns; // Of the current call.
};

static void report_progress(void *context, const struct reading_progress *progress)
{
	struct worker_state *state = context;
	struct worker_report report = { .done_bytes = state->earlier_bytes + progress->done_bytes,
					.total_bytes = state->earlier_bytes +
						       progress->size_bytes * (progress->is_opening ? 2 : 1) };
	if (progress->is_over)
		state->earlier_bytes = report.done_bytes;
	if (clock_now_ns() < state->progress_due_ns)
		return;
	state->progress_due_ns = clock_now_ns() + PROGRESS_INTERVAL_NS;
	send(CONTROL_FD, &report, sizeof(report), MSG_NOSIGNAL);
}

static bool is_unchanged(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

static void keep_trace(struct worker_state *state, const char *path)
{
	struct stat status = { 0 };
	if (stat(path, &status) == 0 && state->trace && strcmp(path, state->path) == 0 &&
	    is_unchanged(&status, &state->status))
		return;
	trace_destroy(TAKE(state->trace));
	free(state->path);
	state->path = xstrdup(path);
	state->status = status;
	// A set is opened for each call: which of its files are read depends on the scope, and files come and go.
	struct trace_selection selection = { &path, 1, .is_only_regular = true };
	state->failure =
		trace_selection_is_set(&selection) ? 0 : trace_open_selection(&selection, &state->trace, &state->err);
}

static int hand_over_trace(void *context, const struct trace_selection *wanted, struct trace **ret, struct error *err)
{
	struct worker_state *state = context;
	struct trace_selection selection = *wanted;
	selection.is_only_regular = true;
	if (selection.operand_count > 1 || strcmp(selection.operands[0], state->path) != 0 ||
	    (!state->trace && !state->failure))
		return trace_open_selection(&selection, ret, err);
	*ret = TAKE(state->trace);
	*err = state->err;
	return state->failure;
}

// No verb tries any of this. Where there is no seccomp, that has to be enough.
static void forbid_writing_and_sockets(void)
{
	static const int writing_flags[] = { O_WRONLY, O_RDWR, O_CREAT, O_TRUNC };
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	if (!filter)
		return;
	seccomp_rule_add(filter, SCMP_ACT_ERRNO(EACCES), SCMP_SYS(socket), 0);
	seccomp_rule_add(filter, SCMP_ACT_ERRNO(EROFS), SCMP_SYS(mkdir), 0);
	seccomp_rule_add(filter, SCMP_ACT_ERRNO(EROFS), SCMP_SYS(mkdirat), 0);
	for (size_t i = 0; i < ARRAY_SIZE(writing_flags); i++) {
		scmp_datum_t flag = writing_flags[i];
		seccomp_rule_add(filter, SCMP_ACT_ERRNO(EROFS), SCMP_SYS(openat), 1,
				 SCMP_A2(SCMP_CMP_MASKED_EQ, flag, flag));
		seccomp_rule_add(filter, SCMP_ACT_ERRNO(EROFS), SCMP_SYS(open), 1,
				 SCMP_A1(SCMP_CMP_MASKED_EQ, flag, flag));
	}
	seccomp_load(filter);
	seccomp_release(filter);
}

static void end_with_parent(pid_t parent)
{
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
		_exit(EXIT_FAILURE);
}

// Returns the wait status of the child that ran the verb.
static int run_call(struct worker_state *state, struct worker_order *order, size_t size)
{
	CLEANUP(freep) char **argv = xcalloc(size + 1, sizeof(*argv));
	int argc = 0, status = W_EXITCODE(EXIT_FAILURE, 0);
	for (size_t i = 0; i < size - offsetof(struct worker_order, words); i += strlen(order->words + i) + 1)
		argv[argc++] = order->words + i;
	state->earlier_bytes = state->progress_due_ns = 0;
	keep_trace(state, argv[argc - 1]);
	pid_t worker = getpid(), pid = fork();
	if (pid == 0) {
		end_with_parent(worker);
		_exit(mcp_tool_run(argc, argv, order->max_size));
	}
	if (pid < 0)
		perror("rec-trace: cannot start a process");
	else
		TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	return status;
}

__attribute__((noreturn)) static void serve_calls(pid_t server, int control_fd, int output_fd, int messages_fd)
{
	static struct worker_state state;
	static struct worker_order order;
	end_with_parent(server);
	int null_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	if (dup2(null_fd, STDIN_FILENO) < 0 || dup2(output_fd, STDOUT_FILENO) < 0 ||
	    dup2(messages_fd, STDERR_FILENO) < 0 || dup2(control_fd, CONTROL_FD) < 0)
		_exit(EXIT_FAILURE);
	closefrom(CONTROL_FD + 1);
	forbid_writing_and_sockets();
	trace_observe_reading(report_progress, &state);
	trace_options_set_opener(hand_over_trace, &state);
	for (ssize_t size; (size = TEMP_FAILURE_RETRY(recv(CONTROL_FD, &order, sizeof(order), 0))) > 0;) {
		struct worker_report report = { .has_ended = true, .wait_status = run_call(&state, &order, size) };
		send(CONTROL_FD, &report, sizeof(report), MSG_NOSIGNAL);
	}
	_exit(0);
}

static void close_pair(int (*fds)[2])
{
	closep(&(*fds)[0]);
	closep(&(*fds)[1]);
}

static int start(struct mcp_worker *worker, struct error *err)
{
	CLEANUP(close_pair) int control[2] = { -1, -1 }, output[2] = { -1, -1 }, messages[2] = { -1, -1 };
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, control) < 0 || pipe2(output, O_CLOEXEC) < 0 ||
	    pipe2(messages, O_CLOEXEC) < 0 || fcntl(output[0], F_SETFL, O_NONBLOCK) < 0 ||
	    fcntl(messages[0], F_SETFL, O_NONBLOCK) < 0)
		return error_set(err, -errno, "cannot create a pipe");
	pid_t server = getpid(), pid = fork();
	if (pid < 0)
		return error_set(err, -errno, "cannot start a process");
	if (pid == 0)
		serve_calls(server, control[1], output[1], messages[1]);
	worker->pid = pid;
	worker->control_fd = TAKE_FD(control[0]);
	worker->output_fd = TAKE_FD(output[0]);
	worker->messages_fd = TAKE_FD(messages[0]);
	return 0;
}

int mcp_worker_ask(struct mcp_worker *worker, const struct mcp_tool_call *call, struct error *err)
{
	CLEANUP(buffer_free) struct buffer order = { 0 };
	buffer_put(&order, &call->part.max_size, sizeof(call->part.max_size));
	buffer_put(&order, call->words.data, call->words.size);
	buffer_free(&worker->output);
	buffer_free(&worker->messages);
	worker->done_bytes = worker->total_bytes = 0;
	if (worker->pid && send(worker->control_fd, order.data, order.size, MSG_NOSIGNAL) > 0)
		return 0;
	mcp_worker_stop(worker); // It may have been killed while it was idle.
	int rc = start(worker, err);
	if (rc == 0 && send(worker->control_fd, order.data, order.size, MSG_NOSIGNAL) < 0)
		return error_set(err, -errno, "cannot reach the process that reads traces");
	return rc;
}

void mcp_worker_list_fds(const struct mcp_worker *worker, struct pollfd fds[MCP_WORKER_FDS])
{
	fds[0] = (struct pollfd){ .fd = worker->control_fd, .events = POLLIN };
	fds[1] = (struct pollfd){ .fd = worker->output_fd, .events = POLLIN };
	fds[2] = (struct pollfd){ .fd = worker->messages_fd, .events = POLLIN };
}

// False if there is too much.
static bool read_available(int fd, struct buffer *bytes)
{
	for (ssize_t size;
	     bytes->size <= MAX_OUTPUT_SIZE && (size = read(fd, buffer_reserve(bytes, READ_SIZE), READ_SIZE)) > 0;)
		bytes->size += size;
	return bytes->size <= MAX_OUTPUT_SIZE;
}

int mcp_worker_advance(struct mcp_worker *worker, struct error *err)
{
	struct worker_report report = { 0 };
	ssize_t size = recv(worker->control_fd, &report, sizeof(report), MSG_DONTWAIT);
	bool has_died = size == 0 || (size < 0 && errno != EAGAIN) || WIFSIGNALED(report.wait_status);
	if (!read_available(worker->output_fd, &worker->output) ||
	    !read_available(worker->messages_fd, &worker->messages)) {
		error_say(err, ERROR_INPUT, -E2BIG, "the whole answer takes more than %zu MB", MAX_OUTPUT_SIZE >> 20);
		error_advise(err, "Ask for fewer rows, or narrow the scope.");
		mcp_worker_stop(worker);
		return -E2BIG;
	}
	if (has_died) {
		error_say(err, ERROR_FAILED, -ECHILD, "the process that read the trace was killed, or crashed");
		error_advise(err, "It may have run out of memory. The same verb on the command line may tell more.");
		mcp_worker_stop(worker);
		return -ECHILD;
	}
	if (report.done_bytes > worker->done_bytes) {
		worker->done_bytes = report.done_bytes;
		worker->total_bytes = MAX(report.total_bytes, report.done_bytes);
	}
	return report.has_ended ? WEXITSTATUS(report.wait_status) : -EAGAIN;
}

void mcp_worker_stop(struct mcp_worker *worker)
{
	if (worker->pid) {
		kill(worker->pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(worker->pid, NULL, 0));
		close(worker->control_fd);
		close(worker->output_fd);
		close(worker->messages_fd);
	}
	buffer_free(&worker->output);
	buffer_free(&worker->messages);
	*worker = (struct mcp_worker){ 0 };
}
