// Reads from /proc, in jobs, what the kernel's records did not tell.
#pragma once
#include "process/process.h"

// The process's program, parent and mappings, if it needs that. Returns the job to wait for, or 0.
job_id process_scan(struct process *process);
// The process's control group, and its pid inside its own namespace.
void process_read_cgroup(struct process *process);
// The thread's name.
void thread_scan(struct thread *thread);
