// Runs the user's COMMAND under a keeper: a small process that outlives the recorder if it must.
//
// The keeper is COMMAND's parent and a subreaper, and exits with its last descendant. It holds each .NET runtime that
// starts until the recorder is ready for it: see gate.h, and port.h for a NativeAOT command. If the keeper is killed,
// COMMAND becomes the recorder's child, and runtimes are no longer held.
#pragma once
#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct command;

struct command_settings {
	char *const *argv;
	bool as_root;		  // Under sudo, stay root rather than become the user who called it.
	bool pause_runtimes;	  // Hold each .NET runtime before Main until the recorder is ready for it.
	bool has_own_build_nodes; // MSBuild is not to use the nodes of earlier builds, which are not COMMAND's
				  // descendants.
	bool stdout_to_stderr;	  // The trace goes to standard output, so COMMAND must not.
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
// pid comes back; or by itself, if the recorder is gone or stays silent. A pid that comes with a socket asks for a
// connection to that runtime, which the keeper sends on that socket.
int command_pause_fd(const struct command *command);

// Becomes readable when COMMAND has ended, or when its keeper was killed.
int command_exit_fd(const struct command *command);
// Whether it has ended; if so, *status is as from waitpid. It does not block. If the keeper was killed, it reaps every
// child of this process.
bool command_has_ended(struct command *command, int *status);
