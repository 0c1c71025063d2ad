// Asking a runtime for its version, which also shows that it answers.
#pragma once
#include "base/jobs.h"
#include "dotnet/ipc.h"

struct version_request {
	bool is_ping; // The reply will hold no version, so mapped_version is used.
	unsigned mapped_version;
};

// Encodes a request that is safe for this process, replacing the content of out. Call it once connected, so that it
// inspects the program that will answer.
struct version_request version_request_encode(struct jobs *jobs, pid_t pid, struct buffer *out);
// The major version, or 0 if it is unknown. -ENOTSUP for a runtime before .NET 6; -EBADMSG for a malformed reply.
int version_request_parse(struct version_request request, const struct ipc_reply *reply);
