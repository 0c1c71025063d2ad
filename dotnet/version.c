// The reply to ProcessInfo2 holds the command line in UTF-16, under a 16-bit size. If that size wraps, the runtime
// overruns its buffer and the app dies (ipc_message_flatten in ds-protocol.c). So a process with a long command line
// is only pinged, and its version is taken from the folder of its runtime.
#include "dotnet/version.h"

#include <errno.h>

#include "linux/proc.h"

// Half of the fatal length. The runtime adds the full paths of the host and of the app, each at most PATH_MAX.
#define MAX_SAFE_ARGUMENTS_SIZE (16 << 10)
#define OLDEST_VERSION 6
#define FRAMEWORK_FOLDER "/Microsoft.NETCore.App/"

struct version_job {
	struct job job;
	struct version_request request;
};

static void choose_request(struct job *job)
{
	struct version_request *request = &((struct version_job *)job)->request;
	struct proc_status status;
	request->is_ping = proc_read_status(job->owner, &status) < 0 || !status.arguments_size ||
			   status.arguments_size > MAX_SAFE_ARGUMENTS_SIZE;
	CLEANUP(buffer_free) struct buffer maps = { 0 };
	if (!request->is_ping || proc_read(job->owner, "maps", &maps) < 0)
		return;
	// A self-contained app has no such folder.
	const char *folder = strstr(buffer_string(&maps), FRAMEWORK_FOLDER);
	unsigned long version = folder ? strtoul(folder + strlen(FRAMEWORK_FOLDER), NULL, 10) : 0;
	request->mapped_version = version < 1000 ? version : 0;
}

struct version_request version_request_encode(struct jobs *jobs, pid_t pid, struct buffer *out)
{
	struct version_job call = { .job = { .run = choose_request, .owner = pid }, .request.is_ping = true };
	jobs_call(jobs, &call.job, sizeof(call));
	if (call.request.is_ping)
		ipc_encode_ping(out);
	else
		ipc_encode_process_info(out);
	return call.request;
}

int version_request_parse(struct version_request request, const struct ipc_reply *reply)
{
	if (request.is_ping)
		return request.mapped_version && request.mapped_version < OLDEST_VERSION ? -ENOTSUP
											 : (int)request.mapped_version;
	if (!reply->ok)
		return reply->error == IPC_UNKNOWN_COMMAND ? -ENOTSUP : -EBADMSG;
	struct ipc_process_info info;
	return ipc_parse_process_info(reply->payload, &info) < 0 ? -EBADMSG : (int)info.major_version;
}
