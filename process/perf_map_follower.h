// Reads a process's perf map as it grows, and gives its lines to the model's listener.
//
// Lines carry no time. Each is taken to hold from the previous reading on, which while the process runs generated code
// is one round ago.
#pragma once
#include "process/process.h"

// Makes sure that the map is read at least once after that time. Returns the job to wait for, or 0.
job_id perf_map_follow(struct process *process, uint64_t time_ns);
// Follows a map that is open already. Takes over fd.
void perf_map_adopt(struct process *process, int fd);
// Does nothing while a reading is under way.
void perf_map_forget(struct process *process);
