// Reads a .NET method's machine code from its process, to find the statements of the stretches that its IL map leaves
// out.
#pragma once
#include "base/jobs.h"
#include "process/symbol.h"

struct process;

// For a method whose lines are due. Starts the job that replaces its map, if that can help and none was started before.
// Returns the job to wait for, or 0.
job_id method_code_follow(struct process *process, struct symbol *method);
// For a method that a stack may touch when its process is gone. Decoding is slow, and most methods never need it, so
// while there is room this only keeps the code.
void method_code_save(struct process *process, struct symbol *method);
