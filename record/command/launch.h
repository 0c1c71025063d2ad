// The process that becomes COMMAND, and its talk with the recorder over the launch socket: it sends a report, waits
// for one byte, and calls exec. That closes the socket; if it fails, a second report says why.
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
	// What the keeper changes, as the recorder had it.
	sigset_t signal_mask;
	struct sigaction child_action;
};

// Reports a failure and ends this process.
__attribute__((noreturn)) void launch_fail(const struct command_launch *launch, int code, const struct error *err);
// port_path is the keeper's diagnostics port, or NULL.
__attribute__((noreturn)) void launch_run(const struct command_launch *launch, const char *port_path);
