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
	char *program; // Its path.
	// What the environment is to name, or NULL.
	const char *gate_path;
	const char *port_path;
	bool port_holds;
	// The recorder's settings, which the keeper changes and COMMAND gets back.
	sigset_t signal_mask;
	struct sigaction child_action;
};

// Sets launch->program. ERROR_INPUT if there is no such program.
MUST_CHECK int launch_find_program(struct command_launch *launch, struct error *err);
// Whether the program is NativeAOT code with a diagnostics server; or an argument is, as for env or taskset.
bool launch_is_native_aot(const struct command_launch *launch);
// Reports a failure and ends this process.
__attribute__((noreturn)) void launch_fail(const struct command_launch *launch, int code, const struct error *err);
__attribute__((noreturn)) void launch_run(const struct command_launch *launch);
