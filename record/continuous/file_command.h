// Runs the command of --on-file on one file, through the shell, in a session of its own.
#pragma once
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

#define FILE_COMMAND_SHELL "/bin/sh"

struct file_command {
	const char *text;
	uint64_t timeout_ns;
	int cancel_fd; // Once this is readable, the command is killed.
	// A child of the recorder in another session that is not ours to reap, or 0. See file_command_run.
	pid_t spared_pid;
};

// Fails with ERROR_MACHINE if there is no shell.
MUST_CHECK int file_command_check(struct error *err);
// Blocks until the command has ended, and kills what it left running in its process group. Its orphans come to the
// recorder if that is a container's first process or has a COMMAND, so this also reaps every dead child from another
// session. `output` gets the end of what it printed.
MUST_CHECK int file_command_run(const struct file_command *command, const char *path, struct buffer *output,
				struct error *err);
