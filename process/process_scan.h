// Reads a process's program, parent and mappings from /proc, in a job, when the kernel's records did not tell them.
#pragma once
#include "base/jobs.h"

struct process;

struct process_scan {
	bool is_needed;
	job_id job;
	uint64_t last_ns; // 0 before the first.
};

// Starts a scan if one is needed. Returns the job to wait for, or 0.
job_id process_scan(struct process *process);
