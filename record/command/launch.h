// The process that becomes COMMAND, and its protocol with the recorder over the launch socket: it sends a report, waits
// for one byte, and calls exec. A successful exec closes the socket; after a failed one, a second report says why.
#pragma once
#include <signal.h>

#include "record/command/command.h"

struct launch_report {
	pid_t pid;
	int code; // 0 or a negative errno.
	struct error error;
};

struct command_launch {
	const struct command_settings *settings;
	int fd;
	// The recorder's settings, which the keeper changes and COMMAND gets back.
	sigset_t signal_mask;
	struct sigaction child_action;
};

// Reports a failure and ends this process.
__attribute__((noreturn)) void launch_fail(const struct command_launch *launch, int code, const struct error *err);
// port_path is the keeper's diagnostics port, or NULL.
__attribute__((noreturn)) void launch_run(const struct command_launch *launch, const char *port_path);
