// The processes that run the recorder's code, and whose waits and kernel events are left out.
#pragma once
#include "record/sources/source.h"

struct own_processes {
	pid_t recorder;
	pid_t keeper, sweeper; // 0 without a COMMAND.
};

// Call it before COMMAND is released.
struct own_processes own_processes_find(const struct source_context *context);
bool own_processes_include(const struct own_processes *own, const struct process *process);
