// Asking a runtime for its version, which also shows that it answers.
#pragma once
#include "base/jobs.h"
#include "dotnet/ipc.h"

struct version_request {
	bool is_ping; // The reply says nothing, and mapped_version stands in for it.
	unsigned mapped_version;
};

// Call it once connected, so that it looks at the program that will answer. Replaces the content of out.
struct version_request version_request_encode(struct jobs *jobs, pid_t pid, struct buffer *out);
// The major version, or 0 if it is unknown. -ENOTSUP for a runtime before .NET 6; -EBADMSG for a malformed reply.
int version_request_parse(struct version_request request, const struct ipc_reply *reply);
