// Calls that can block for ever, on a hung file system or on another process's locks. Each runs on a second thread
// while the caller waits, and is abandoned with that thread if it makes no progress for a moment. While it is stuck,
// the same errand for the same process fails at once, so a process costs the others that moment only once.
#pragma once
#include "linux/proc.h"

// The first member of a struct that holds the input and the output, and points to nothing that the caller owns.
struct errand {
	void (*run)(struct errand *errand);
	// Releases what the struct holds, if the caller is not to get it: after an abandoned run, or in place of one.
	void (*discard)(struct errand *errand);
	pid_t pid;
};

// For one thread, whose signal mask the errands get. A zeroed struct is ready for use.
struct errands {
	struct runner *ready;
	struct runner *stuck; // A list.
};

void errands_free(struct errands *errands);

// Runs a copy of the `size` bytes and copies them back. False if it was given up; it is then discarded for the caller.
bool errands_run(struct errands *errands, struct errand *errand, size_t size);

// The answer to a question about a process; false if it was given up.
bool errands_ask(struct errands *errands, pid_t pid, bool (*question)(pid_t pid));
// As proc_read_status; -ETIMEDOUT if it was given up.
int errands_read_status(struct errands *errands, pid_t pid, struct proc_status *ret);
// The descriptor or negative errno from `opener`; -ETIMEDOUT if it was given up.
int errands_open(struct errands *errands, pid_t pid, int (*opener)(pid_t pid));
