// The keeper process: COMMAND's parent, and the owner of its gate and its diagnostics port.
#pragma once
#include "record/command/launch.h"

// Call it in a fresh fork, with every signal blocked; they stay so. It sends COMMAND's wait status, an int, on
// status_fd, and closes that once the folder is removed or other descendants are found to need it. pause_fd is -1 if
// runtimes are not to pause.
__attribute__((noreturn)) void keeper_run(struct command_launch *launch, int status_fd, int pause_fd);
