// The user and the privileges with which COMMAND and its keeper run.
#pragma once
#include "base/error.h"

// Under sudo, becomes the user who called it, with their groups, HOME, USER and LOGNAME. Otherwise it does nothing.
MUST_CHECK int identity_leave_sudo(struct error *err);
// Gives up every capability, for good.
void identity_drop_capabilities(void);
