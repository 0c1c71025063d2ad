// The reply to ProcessInfo2 holds the command line in UTF-16, under a 16-bit size. If that size wraps, the runtime
// overruns its buffer and the app dies (ipc_message_flatten in ds-protocol.c). A host of the app's own can give the
// runtime any command line, whatever the process's is. So the version is taken from the folder of the runtime, which
// is only pinged. A self-contained app has no such folder, and is asked if its command line is short.
#include "dotnet/version.h"

#include <errno.h>

#include "linux/proc.h"

// Half of the fatal length. The runtime adds the full paths of the host and of the app, each at most PATH_MAX. A byte
// never becomes more than one UTF-16 unit, and a process that overwrites its arguments does not change their size.
#define MAX_SAFE_ARGUMENTS_SIZE (16 << 10)
#define OLDEST_VERSION 6
#define FRAMEWORK_FOLDER "/Microsoft.NETCore.App/"

struct version_job {
	struct job job;
	struct version_request request;
};

static unsigned find_mapped_version(char *maps)
{
	for (const char *line; (line = strsep(&maps, "\n"));) {
		const char *folder = strstr(line, "/libcoreclr.so") ? strstr(line, FRAMEWORK_FOLDER) : NULL;
		unsigned long version = folder ? strtoul(folder + strlen(FRAMEWORK_FOLDER), NULL, 10) : 0;
		if (version && version < 1000)
			return version;
	}
	return 0;
}

static void choose_request(struct job *job)
{
	struct version_request *request = &((struct version_job *)job)->request;
	CLEANUP(buffer_free) struct buffer maps = { 0 };
	if (proc_read(job->owner, "maps", &maps) == 0)
		request->mapped_version = find_mapped_version(buffer_string(&maps));
	struct proc_status status;
	request->is_ping = request->mapped_version || proc_read_status(job->owner, &status) < 0 ||
			   !status.arguments_size || status.arguments_size > MAX_SAFE_ARGUMENTS_SIZE;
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
