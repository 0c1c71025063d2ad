// Runs the user's COMMAND under a keeper: a small process that outlives the recorder if it must.
//
// A .NET runtime that was told to wait for a tool at start-up waits for ever. So the keeper, not the recorder, owns the
// diagnostics port. It is COMMAND's parent and a subreaper, and exits with its last descendant.
//
// The port is a path, passed down in DOTNET_DiagnosticPorts. A descendant that keeps the variable but cannot see the
// path, such as one in a chroot or with a /tmp of its own, is beyond the keeper's reach, and its runtime stays paused.
#pragma once
#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct command;

struct command_settings {
	char *const *argv;
	bool as_root;	       // Under sudo, stay root rather than become the user who called it.
	bool pause_runtimes;   // Hold each .NET runtime before Main until the recorder is ready for it.
	bool stdout_to_stderr; // The trace goes to standard output, so COMMAND must not.
};

// Forks the keeper and the process that will become COMMAND, which waits for command_release. Call it before this
// process has threads, has changed its signals or limits, or has opened anything that COMMAND should not hold.
// ERROR_INPUT if there is no such program.
MUST_CHECK int command_create(const struct command_settings *settings, struct command **ret, struct error *err);
// A command that was never released never runs. One that was runs on.
void command_destroy(struct command *command);

pid_t command_pid(const struct command *command);
// Lets it exec, and returns once that has worked or failed.
MUST_CHECK int command_release(struct command *command, struct error *err);

// A SOCK_SEQPACKET socket, or -1. The keeper sends the pid_t of each runtime that is paused, and resumes it when that
// pid comes back; or by itself, if the recorder is gone or stays silent.
int command_pause_fd(const struct command *command);

// Becomes readable when COMMAND has ended.
int command_exit_fd(const struct command *command);
// Whether it has ended; if so, *status is as from waitpid. It does not block.
bool command_has_ended(struct command *command, int *status);
