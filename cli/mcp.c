// The mcp verb. Calls of tools run one after the other; every other message is answered at once.
#include <signal.h>

#include "cli/arguments.h"
#include "cli/exit_status.h"
#include "cli/mcp_protocol.h"
#include "cli/mcp_worker.h"
#include "cli/output.h"
#include "cli/verbs.h"

#define MAX_WAITING_CALLS 256 // With so many, no more input is read.
#define READ_SIZE 65536

struct mcp_server {
	struct buffer line, out;
	bool has_input;
	struct mcp_request *calls; // The first is the one that runs.
	size_t call_count, call_capacity;
	bool is_running;
	struct mcp_worker worker;
};

static void remove_call(struct mcp_server *server, size_t index)
{
	mcp_request_free(&server->calls[index]);
	memmove(&server->calls[index], &server->calls[index + 1],
		(--server->call_count - index) * sizeof(*server->calls));
	server->is_running &= index > 0;
}

static void cancel_call(struct mcp_server *server, const char *id)
{
	for (size_t i = 0; i < server->call_count; i++) {
		if (strcmp(server->calls[i].id, id) != 0)
			continue;
		if (i == 0 && server->is_running)
			mcp_worker_stop(&server->worker);
		remove_call(server, i);
		return;
	}
}

static void end_line(struct mcp_server *server)
{
	struct mcp_request request = { 0 };
	enum mcp_action action = mcp_receive(buffer_string(&server->line), server->line.size, &request, &server->out);
	server->line.size = 0;
	if (action == MCP_CANCEL)
		cancel_call(server, request.id);
	if (action == MCP_CALL)
		*ARRAY_PUSH(server->calls, server->call_count, server->call_capacity) = request;
	else
		mcp_request_free(&request);
}

static int read_input(struct mcp_server *server, struct error *err)
{
	CLEANUP(freep) char *bytes = xmalloc(READ_SIZE);
	ssize_t size = read(STDIN_FILENO, bytes, READ_SIZE);
	if (size < 0)
		return errno == EAGAIN || errno == EINTR ? 0 : error_set(err, -errno, "cannot read standard input");
	server->has_input = size > 0;
	if (!size)
		end_line(server);
	int rc = 0;
	for (ssize_t i = 0; i < size && rc == 0; i++) {
		if (bytes[i] == '\n') {
			end_line(server);
			rc = output_flush(&server->out, err);
		} else if (server->line.size <= MCP_MAX_MESSAGE_SIZE) {
			buffer_u8(&server->line, bytes[i]);
		}
	}
	return rc;
}

static void advance_call(struct mcp_server *server)
{
	const struct mcp_request *request = &server->calls[0];
	struct mcp_worker *worker = &server->worker;
	CLEANUP(buffer_free) struct buffer answer = { 0 };
	struct error err;
	uint64_t done_bytes = worker->done_bytes;
	int rc = mcp_worker_advance(worker, &err);
	if (worker->done_bytes > done_bytes)
		mcp_put_progress(request, worker->done_bytes, worker->total_bytes, &server->out);
	if (rc == -EAGAIN)
		return;
	// A verb that has answered may still end with a status, as diff does over a threshold.
	if (rc > 0 && !worker->output.size)
		mcp_put_answer(request, buffer_string(&worker->messages), true, &server->out);
	else if (rc < 0 || mcp_answer_fit(buffer_string(&worker->output), &request->call.part, &answer, &err) < 0)
		mcp_put_failure(request, &err, &server->out);
	else
		mcp_put_answer(request, buffer_string(&answer), false, &server->out);
	remove_call(server, 0);
}

static void start_call(struct mcp_server *server)
{
	struct error err;
	server->is_running = mcp_worker_ask(&server->worker, &server->calls[0].call, &err) == 0;
	if (server->is_running)
		return;
	mcp_put_failure(&server->calls[0], &err, &server->out);
	remove_call(server, 0);
}

// Calls that came before the end of the input are still answered.
static int serve(struct mcp_server *server, struct error *err)
{
	int rc = 0;
	while (rc == 0 && (server->has_input || server->call_count)) {
		bool reads = server->has_input && server->call_count < MAX_WAITING_CALLS;
		struct pollfd fds[1 + MCP_WORKER_FDS] = { { .fd = reads ? STDIN_FILENO : -1, .events = POLLIN } };
		mcp_worker_list_fds(&server->worker, fds + 1);
		if (TEMP_FAILURE_RETRY(poll(fds, server->is_running ? ARRAY_SIZE(fds) : 1, -1)) < 0)
			return error_set(err, -errno, "cannot wait for a request");
		if (fds[0].revents && (rc = read_input(server, err)) < 0)
			return rc;
		if (server->is_running)
			advance_call(server);
		while (server->call_count && !server->is_running)
			start_call(server);
		rc = output_flush(&server->out, err);
	}
	return rc;
}

static int refuse_operand(void *options, int key, const char *value, struct error *err)
{
	(void)options, (void)key;
	error_say(err, ERROR_INPUT, -EINVAL, "mcp takes no argument, but got '%s'", value);
	error_advise(err, "Each call of a tool names its own trace.");
	return -EINVAL;
}

int mcp_main(int argc, char **argv)
{
	static const struct argp_option options[] = { { 0 } };
	static const struct verb_syntax syntax = { "rec-trace mcp", options, NULL,
						   "Serves the verbs that read traces as tools of the Model Context "
						   "Protocol, on standard input and output.",
						   refuse_operand };
	struct mcp_server server = { .has_input = true };
	struct error err;
	signal(SIGCHLD, SIG_DFL); // If it were ignored, no exit status could be had.
	int rc = arguments_parse(&syntax, argc, argv, NULL, &err) ?: serve(&server, &err);
	mcp_worker_stop(&server.worker);
	while (server.call_count)
		remove_call(&server, server.call_count - 1);
	free(server.calls);
	buffer_free(&server.line);
	buffer_free(&server.out);
	return verb_exit_status(rc, &err);
}
