// Runs a BPF program at places in a file's code, in one process alone. The kernel takes the probes out as their
// descriptors close, so also when the recorder is killed.
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

#define MAX_UPROBES 16
#define UPROBE_SESSION_ATTACH_TYPE 57 // BPF_TRACE_UPROBE_SESSION, of Linux 6.13.

struct uprobe_place {
	uint64_t offset; // In the file.
	uint64_t cookie;
	uint64_t return_cookie; // Without sessions: that of a second probe, on the return; or 0 for none.
};

// A zeroed struct has none.
struct uprobes {
	int fds[2 * MAX_UPROBES];
	size_t count;
};

// Whether one program can see a call's entry, and decide there whether to see its return.
bool uprobes_have_sessions(void);
// ERROR_MACHINE if the kernel has no uprobes, or we may not set them in that way.
MUST_CHECK int uprobes_check(bool as_sessions, struct error *err);
// ERROR_MACHINE if a probe on a return would kill a process that has a seccomp filter, as those in containers do.
MUST_CHECK int uprobes_check_filtered_returns(struct error *err);
// ERROR_MACHINE and -ENOTSUP if it would kill this process.
MUST_CHECK int uprobes_check_returns(pid_t pid, struct error *err);

// The probes are set in the order of the places. This and uprobes_detach can wait for other processes' locks.
MUST_CHECK int uprobes_attach(struct uprobes *uprobes, int program_fd, bool as_sessions, pid_t pid, int file_fd,
			      const struct uprobe_place *places, size_t count, struct error *err);
void uprobes_detach(struct uprobes *uprobes);
