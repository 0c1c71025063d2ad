// Asks .NET processes what they are. It changes nothing in them.
#pragma once
#include <limits.h>

#include "base/error.h"
#include "linux/proc.h"

// In the order in which collect-linux lists them.
enum runtime_support {
	RUNTIME_SUPPORTED,
	RUNTIME_TOO_OLD,
	RUNTIME_UNREACHABLE,
};

struct probed_runtime {
	struct proc_status process;
	char app[NAME_MAX + 1]; // The assembly that `dotnet` runs, without its extension; or empty.
	enum runtime_support support;
	unsigned major_version; // 0 if unknown.
	const char *obstacle;	// The cause and the remedy; NULL if it is supported.
};

// Returns a new array of the runtimes among those processes. It waits a second at most for their replies.
MUST_CHECK int probe_runtimes(const pid_t *pids, size_t pid_count, struct probed_runtime **ret, size_t *ret_count,
			      struct error *err);
