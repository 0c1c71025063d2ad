// Keeps a recorder that is stopped, frozen or under a debugger from holding up an application.
//
// A runtime writes its streams with blocking calls, and waits for them when it exits. Nothing at our end of a
// connection can end that wait once we no longer run. So the runtime's end gets a timeout, after which it ends the
// session itself.
#pragma once
#include "base/jobs.h"

#define SEND_TIMEOUT_S 2

// Gives the timeout to the process's end of each connection that we made to it and that has none yet. That end also
// gets room for `room` bytes, which outlast the process if it dies. It does nothing without the right to trace the
// process, or before Linux 5.6.
void send_timeout_set(struct jobs *jobs, pid_t pid, size_t room);
