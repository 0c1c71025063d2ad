// The user and the privileges with which COMMAND, its keeper and the sweeper run.
#pragma once
#include "base/error.h"

// Under sudo, becomes the user who called it, with their groups, HOME, USER, LOGNAME and SHELL. Otherwise it does
// nothing. Call it in a child of the recorder.
MUST_CHECK int identity_leave_sudo(struct error *err);
// Makes this process one that may outlive the recorder. It takes that name, and gives up its terminal, its current
// folder, every capability, and every descriptor but those listed.
void identity_detach(const char *name, const int *kept_fds, size_t kept_count);
