#include "record/probe/runtimes.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>

#include "base/text.h"
#include "dotnet/app_settings.h"
#include "dotnet/endpoint.h"
#include "dotnet/exchange.h"
#include "dotnet/version.h"
#include "linux/clock.h"
#include "linux/dotnet_host.h"

#define REPLY_TIME_NS NS_PER_S

struct pending_reply {
	int fd;
	struct version_request request;
};

static const char *describe_obstacle(struct jobs *jobs, pid_t pid, int search_result)
{
	if (search_result == -EACCES)
		return "its socket is closed to this user; run with sudo, or in a container with CAP_SYS_PTRACE and "
		       "CAP_DAC_OVERRIDE";
	if (search_result == -EMFILE)
		return "the limit on open files was reached; raise it (ulimit -n)";
	if (search_result != -ENOENT)
		return "it does not answer";
	if (jobs_call_predicate(jobs, pid, app_disables_diagnostics))
		return "its environment switches diagnostics off (DOTNET_EnableDiagnostics)";
	return "it has no diagnostics socket; give it a writable TMPDIR";
}

// The names of its threads are open to every user, unlike a process's mappings.
static bool has_runtime_threads(pid_t pid)
{
	size_t count;
	CLEANUP(freep) pid_t *tids = proc_list_threads(pid, &count);
	for (size_t i = 0; i < count; i++) {
		CLEANUP(freep) char *path = xasprintf("task/%d/comm", tids[i]);
		CLEANUP(buffer_free) struct buffer name = { 0 };
		if (proc_read(pid, path, &name) == 0 && text_starts_with(buffer_string(&name), ".NET "))
			return true;
	}
	return false;
}

// Returns the connection on which the answer will come. Otherwise -1, with the obstacle set if the process is .NET.
static int send_version_request(struct jobs *jobs, struct probed_runtime *runtime, struct version_request *ret)
{
	const struct proc_status *process = &runtime->process;
	bool is_coreclr = jobs_call_predicate(jobs, process->pid, endpoint_is_expected);
	bool stopped = proc_is_stopped(process);
	struct ipc_endpoint endpoint;
	int rc = endpoint_find(jobs, process, is_coreclr, stopped ? NULL : &endpoint);
	if (rc < 0 && !is_coreclr && !jobs_call_predicate(jobs, process->pid, has_runtime_threads))
		return -1;
	runtime->obstacle = stopped ? "it is stopped; send it SIGCONT" : describe_obstacle(jobs, process->pid, rc);
	if (rc < 0 || stopped)
		return -1;
	close(endpoint.path_fd);
	CLEANUP(buffer_free) struct buffer request = { 0 };
	*ret = version_request_encode(jobs, process->pid, &request);
	if (exchange_send(endpoint.connection_fd, &request, -1) < 0)
		closep(&endpoint.connection_fd);
	return endpoint.connection_fd;
}

static void await_reply(struct probed_runtime *runtime, struct pending_reply pending, uint64_t deadline_ns)
{
	CLEANUP(buffer_free) struct buffer received = { 0 };
	struct ipc_reply reply;
	int rc;
	for (uint64_t now_ns; (rc = exchange_receive(pending.fd, &received, &reply)) == -EAGAIN &&
			      (now_ns = clock_now_ns()) < deadline_ns;)
		poll(&(struct pollfd){ pending.fd, POLLIN, 0 }, 1, (deadline_ns - now_ns) / NS_PER_MS + 1);
	int version = rc < 0 ? -EBADMSG : version_request_parse(pending.request, &reply);
	if (version >= 0) {
		runtime->support = RUNTIME_SUPPORTED;
		runtime->major_version = version;
		runtime->obstacle = NULL;
	} else if (version == -ENOTSUP) {
		runtime->support = RUNTIME_TOO_OLD;
		runtime->obstacle = "it is older than .NET 6";
	}
}

static void find_app(struct probed_runtime *runtime)
{
	CLEANUP(buffer_free) struct buffer arguments = { 0 };
	if (strcmp(runtime->process.comm, "dotnet") != 0 || proc_read(runtime->process.pid, "cmdline", &arguments) < 0)
		return;
	const char *path = dotnet_host_parse(&arguments).assembly, *file = path ? basename(path) : NULL;
	if (file)
		snprintf(runtime->app, sizeof(runtime->app), "%.*s", (int)(strrchr(file, '.') - file), file);
}

static int compare_runtimes(const void *left, const void *right)
{
	const struct probed_runtime *a = left, *b = right;
	return a->support != b->support ? (int)a->support - (int)b->support : a->process.pid - b->process.pid;
}

int probe_runtimes(const pid_t *pids, size_t pid_count, struct probed_runtime **ret, size_t *ret_count,
		   struct error *err)
{
	CLEANUP(jobs_destroyp) struct jobs *jobs = NULL;
	int rc = jobs_create(clock_now_ns, &jobs, err);
	if (rc < 0)
		return rc;
	struct probed_runtime *runtimes = xcalloc(pid_count, sizeof(*runtimes));
	CLEANUP(freep) struct pending_reply *replies = xcalloc(pid_count, sizeof(*replies));
	size_t count = 0;
	for (size_t i = 0; i < pid_count; i++) {
		struct probed_runtime *runtime = &runtimes[count];
		*runtime = (struct probed_runtime){ .support = RUNTIME_UNREACHABLE };
		if (proc_read_status(pids[i], &runtime->process) < 0 || runtime->process.thread_count < 2)
			continue;
		replies[count].fd = send_version_request(jobs, runtime, &replies[count].request);
		count += runtime->obstacle != NULL;
	}
	uint64_t deadline_ns = clock_now_ns() + REPLY_TIME_NS;
	for (size_t i = 0; i < count; i++) {
		if (replies[i].fd >= 0)
			await_reply(&runtimes[i], replies[i], deadline_ns);
		closep(&replies[i].fd);
		find_app(&runtimes[i]);
	}
	qsort(runtimes, count, sizeof(*runtimes), compare_runtimes);
	*ret = runtimes;
	*ret_count = count;
	return 0;
}
