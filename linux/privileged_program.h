// The exec of a setuid, setgid or setcap program closes the perf events that were opened on the thread, even root's.
#pragma once
#include <stdbool.h>

// Whether any word of a command line names such a program, directly or through PATH. A later word counts too, because
// the first may be a wrapper such as env.
bool command_names_privileged_program(char *const *argv);
