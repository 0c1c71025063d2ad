// A runtime collects and walks its heap as a session with KEYWORD_COLLECT starts, before that session sends anything.
// So all its events pile up in the application's memory. From .NET 10 a second session can ask for the collection
// while the first is already sending. Older runtimes collect again whenever a session ends, so there one does both.
//
// A runtime names each type only once, until its sessions change without the keyword for types. So a brief session
// comes before the snapshot. Another follows it, which frees that table, ends the work of the snapshot's keywords,
// and lists the modules.
#include "dotnet/heap_snapshot.h"

#include <poll.h>
#include <sys/socket.h>

#include "base/time_units.h"
#include "dotnet/app_settings.h"
#include "dotnet/exchange.h"
#include "dotnet/send_timeout.h"
#include "dotnet/version.h"
#include "linux/clock.h"

#define KEYWORD_GC 0x1
#define KEYWORD_LOADER 0x8
#define KEYWORD_COLLECT 0x800000
#define DEFAULT_BUFFER_MB 4095
#define BRIEF_BUFFER_MB 64
#define SOCKET_ROOM (4 << 20)
#define READ_SIZE (256 << 10)
// A snapshot takes at most three times the size of its objects, and the heap may still grow.
#define ROOM_PER_BYTE 5
#define LEAST_ROOM (UINT64_C(1) << 30)
#define PATIENCE_MS 30000
#define COLLECTION_PATIENCE_MS (20 * 60 * 1000)
// For all of a snapshot, however steadily the process sends.
#define LEAST_TIME_NS (600 * NS_PER_S)
#define TIME_PER_MB_NS (600 * NS_PER_MS)

struct snapshot_session {
	int fd; // -1 before it has started, and after its end.
	uint64_t id;
	bool has_sent;
	struct nettrace_reader *reader; // NULL if what it sends is dropped.
};

struct snapshot {
	struct heap_target *target;
	struct snapshot_session heap, brief;
	const int *failure;
	uint8_t *bytes;
	struct buffer message;
	struct error *err;
};

static void snapshot_free(struct snapshot *snapshot)
{
	closep(&snapshot->heap.fd);
	closep(&snapshot->brief.fd);
	free(snapshot->bytes);
	buffer_free(&snapshot->message);
}

static int explain_silence(const struct heap_target *target, int code, struct error *err)
{
	struct proc_status now;
	bool lives = proc_read_status(target->process.pid, &now) == 0 && !proc_has_exited(&now) && !now.exiting;
	error_say(err, ERROR_FAILED, code, "process %d %s", target->process.pid,
		  !lives		  ? "has ended"
		  : proc_is_stopped(&now) ? "is stopped"
		  : code == -ETIMEDOUT	  ? "does not answer on its diagnostics socket"
					  : "broke off the connection");
	if (lives)
		error_advise(err,
			     "It may be stopped, still starting, or busy with another tool. Try again when it runs.");
	return code;
}

static int read_session(struct snapshot *snapshot, struct snapshot_session *session)
{
	ssize_t size = recv(session->fd, snapshot->bytes, READ_SIZE, MSG_DONTWAIT);
	if (size < 0 && errno == EAGAIN)
		return 0;
	if (size <= 0) {
		closep(&session->fd);
		return 0;
	}
	session->has_sent = true;
	if ((uint64_t)size > snapshot->target->room) {
		error_say(snapshot->err, ERROR_FAILED, -EFBIG,
			  "process %d sends more than a snapshot of all its memory could hold",
			  snapshot->target->process.pid);
		error_advise(snapshot->err, "If its heap has just grown severalfold, try again.");
		return -EFBIG;
	}
	snapshot->target->room -= size;
	return session->reader ? nettrace_reader_feed(session->reader, snapshot->bytes, size, snapshot->err)
					 ?: *snapshot->failure
			       : 0;
}

// Waits until something arrives on fd, which may be -1, or from a session. An unread session can freeze the
// application.
static int await_bytes(struct snapshot *snapshot, int fd, int patience_ms)
{
	struct pollfd watched[] = { { snapshot->heap.fd, POLLIN, 0 },
				    { snapshot->brief.fd, POLLIN, 0 },
				    { fd, POLLIN, 0 } };
	uint64_t now_ns = clock_now_ns(), deadline_ns = snapshot->target->deadline_ns;
	if (now_ns >= deadline_ns) {
		error_say(snapshot->err, ERROR_FAILED, -ETIME,
			  "process %d takes far longer over its snapshot than its size explains",
			  snapshot->target->process.pid);
		error_advise(snapshot->err, "If it is short of CPU, try again when it has more.");
		return -ETIME;
	}
	if (poll(watched, ARRAY_SIZE(watched), MIN((uint64_t)patience_ms, (deadline_ns - now_ns) / NS_PER_MS + 1)) ==
		    0 &&
	    clock_now_ns() < deadline_ns)
		return explain_silence(snapshot->target, -ETIMEDOUT, snapshot->err);
	int rc = watched[0].revents ? read_session(snapshot, &snapshot->heap) : 0;
	return rc ?: watched[1].revents ? read_session(snapshot, &snapshot->brief) : 0;
}

// Sends the message, whose place the reply then takes. Returns the connection.
static int ask(struct snapshot *snapshot, int patience_ms, struct ipc_reply *reply)
{
	struct heap_target *target = snapshot->target;
	CLEANUP(closep) int fd = TAKE_FD(target->endpoint.connection_fd);
	fd = fd >= 0 ? fd : endpoint_connect(target->jobs, &target->endpoint, target->process.pid);
	int rc = fd < 0 ? fd : exchange_send(fd, &snapshot->message, -1);
	snapshot->message.size = 0;
	while (rc == 0 && (rc = exchange_receive(fd, &snapshot->message, reply)) == -EAGAIN)
		if ((rc = await_bytes(snapshot, fd, patience_ms)) < 0)
			return rc;
	return rc < 0 ? explain_silence(target, rc, snapshot->err) : TAKE_FD(fd);
}

// It returns with the session's first bytes. Before those, a runtime may still be starting, and a stop can crash it.
static int start_session(struct snapshot *snapshot, struct snapshot_session *session, uint64_t keywords)
{
	struct heap_target *target = snapshot->target;
	struct ipc_provider provider = { PROVIDER_RUNTIME, keywords, .level = EVENT_LEVEL_INFORMATIONAL };
	struct ipc_session request = { .buffer_mb = session == &snapshot->heap ? target->buffer.mb : BRIEF_BUFFER_MB,
				       .rundown_keywords =
					       session == &snapshot->brief && session->reader ? KEYWORD_LOADER : 0,
				       .providers = &provider,
				       .provider_count = 1 };
	struct ipc_reply reply = { 0 };
	int rc = ipc_encode_collect(&snapshot->message, target->command, &request);
	if (rc < 0)
		return error_set(snapshot->err, rc, "cannot make a request to the runtime");
	CLEANUP(closep)
	int fd = ask(snapshot, keywords & KEYWORD_COLLECT ? COLLECTION_PATIENCE_MS : PATIENCE_MS, &reply);
	if (fd < 0)
		return fd;
	if (!reply.ok && reply.error == IPC_UNKNOWN_COMMAND && target->command > IPC_COLLECT_2) {
		target->command--;
		return start_session(snapshot, session, keywords);
	}
	if (!reply.ok || ipc_parse_session_id(reply.payload, &session->id) < 0) {
		error_say(snapshot->err, ERROR_FAILED, -EIO, "the runtime of process %d refused a session (0x%x)",
			  target->process.pid, reply.error);
		error_advise(snapshot->err, "A runtime serves 64 sessions at most. End other tools, and try again.");
		return -EIO;
	}
	session->fd = TAKE_FD(fd);
	send_timeout_set(target->jobs, target->process.pid, SOCKET_ROOM);
	for (session->has_sent = false; rc == 0 && !session->has_sent && session->fd >= 0;)
		rc = await_bytes(snapshot, -1, PATIENCE_MS);
	return rc;
}

static int stop_session(struct snapshot *snapshot, struct snapshot_session *session)
{
	// The id of a session that has ended by itself may be another tool's by now.
	if (session->fd < 0 || poll(&(struct pollfd){ session->fd, POLLRDHUP, 0 }, 1, 0) > 0)
		return explain_silence(snapshot->target, -ECONNRESET, snapshot->err);
	ipc_encode_stop(&snapshot->message, session->id);
	CLEANUP(closep) int fd = ask(snapshot, COLLECTION_PATIENCE_MS, &(struct ipc_reply){ 0 });
	int rc = MIN(fd, 0);
	while (rc == 0 && session->fd >= 0)
		rc = await_bytes(snapshot, -1, PATIENCE_MS);
	return rc;
}

static int run_brief_session(struct snapshot *snapshot, uint64_t keywords)
{
	return start_session(snapshot, &snapshot->brief, keywords) ?: stop_session(snapshot, &snapshot->brief);
}

static struct snapshot snapshot_begin(struct heap_target *target, struct error *err)
{
	return (struct snapshot){ target, .heap.fd = -1, .brief.fd = -1, .bytes = xmalloc(READ_SIZE), .err = err };
}

static int explain_absence(struct heap_target *target, int code, struct error *err)
{
	pid_t pid = target->process.pid;
	if (code != -ENOENT && code != -EACCES)
		return explain_silence(target, -ETIMEDOUT, err);
	if (code == -EACCES) {
		error_say(err, ERROR_MACHINE, code, "the diagnostics socket of process %d is closed to this user", pid);
		error_advise(err, "Run this as root, or as that process's user.");
	} else if (!jobs_call_predicate(target->jobs, pid, endpoint_is_expected)) {
		error_say(err, ERROR_INPUT, code, "process %d (%s) has no .NET runtime that can be reached", pid,
			  target->process.comm);
		error_advise(err, "Name a .NET process; rec-trace probe lists them.");
	} else {
		error_say(err, ERROR_MACHINE, code, "process %d has no diagnostics socket", pid);
		error_advise(err, jobs_call_predicate(target->jobs, pid, app_disables_diagnostics)
					  ? "Start it without DOTNET_EnableDiagnostics=0 and "
					    "DOTNET_EnableDiagnostics_IPC=0."
					  : "It needs a writable TMPDIR (or /tmp) when it starts, and the socket there "
					    "must not be deleted.");
	}
	return code;
}

// Resident or swapped out. It is 0 where /proc does not say.
static uint64_t used_memory(pid_t pid)
{
	static const char *const keys[] = { "\nVmRSS:", "\nVmSwap:", "\nHugetlbPages:" };
	CLEANUP(buffer_free) struct buffer status = { 0 };
	uint64_t kb = 0;
	if (proc_read(proc_live_thread(pid), "status", &status) < 0)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		const char *line = strstr(buffer_string(&status), keys[i]);
		kb += line ? strtoull(line + strlen(keys[i]), NULL, 10) : 0;
	}
	return kb << 10;
}

int heap_target_open(struct heap_target *target, pid_t pid, unsigned buffer_mb, struct error *err)
{
	*target = (struct heap_target){ .process.pid = pid, .endpoint = endpoint_of_keeper(-1) };
	target->deadline_ns = clock_now_ns() + LEAST_TIME_NS;
	int rc = jobs_create(clock_now_ns, &target->jobs, err);
	if (rc < 0)
		return rc;
	// A stopped process would carry a request out whenever it is continued.
	if (proc_read_status(pid, &target->process) < 0 || proc_is_stopped(&target->process))
		return explain_silence(target, -ESRCH, err);
	if ((rc = endpoint_find(target->jobs, &target->process, true, &target->endpoint)) < 0)
		return explain_absence(target, rc, err);
	CLEANUP(snapshot_free) struct snapshot snapshot = snapshot_begin(target, err);
	struct version_request request = version_request_encode(target->jobs, pid, &snapshot.message);
	struct ipc_reply reply;
	CLEANUP(closep) int fd = ask(&snapshot, PATIENCE_MS, &reply);
	if (fd < 0)
		return fd;
	int version = version_request_parse(request, &reply);
	if (version < 0)
		return error_say(err, ERROR_MACHINE, version, "process %d does not run .NET 6 or later", pid);
	target->version = version;
	uint64_t memory = used_memory(pid);
	target->room = LEAST_ROOM + ROOM_PER_BYTE * memory;
	target->deadline_ns += TIME_PER_MB_NS * (memory >> 20);
	target->command = version && version < 9 ? IPC_COLLECT_2 : IPC_COLLECT_4;
	target->buffer = buffer_size_within(buffer_mb ?: DEFAULT_BUFFER_MB, buffer_free_memory(target->jobs, pid));
	return 0;
}

void heap_target_close(struct heap_target *target)
{
	if (!target->jobs)
		return;
	endpoint_close(&target->endpoint);
	jobs_destroy(TAKE(target->jobs));
}

int heap_target_snapshot(struct heap_target *target, struct nettrace_reader *reader, struct nettrace_reader *rundown,
			 const int *failure, struct error *err)
{
	CLEANUP(snapshot_free) struct snapshot snapshot = snapshot_begin(target, err);
	snapshot.heap.reader = reader;
	snapshot.failure = failure;
	bool sends_meanwhile = target->version >= 10;
	int rc = run_brief_session(&snapshot, 0)
			 ?: start_session(&snapshot, &snapshot.heap,
					  HEAP_SNAPSHOT_KEYWORDS | (sends_meanwhile ? 0 : KEYWORD_COLLECT));
	// A session outlives a killed client until it has something to send, and must not linger with this keyword.
	if (rc == 0 && sends_meanwhile)
		rc = run_brief_session(&snapshot, KEYWORD_COLLECT | KEYWORD_GC);
	if (rc == 0)
		rc = stop_session(&snapshot, &snapshot.heap);
	if (rc == 0 && !nettrace_reader_has_ended(reader))
		rc = explain_silence(target, -ECONNRESET, err);
	struct error ignored;
	snapshot.err = &ignored;
	snapshot.brief.reader = rundown;
	if (rc == 0)
		run_brief_session(&snapshot, 0);
	return rc;
}
