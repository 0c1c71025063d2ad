#pragma once
#include "base/jobs.h"
#include "linux/proc.h"

// proc_read_status through jobs_call, since it can wait on the process's locks; -ETIMEDOUT if the call gave up.
int status_job_read(struct jobs *jobs, pid_t pid, struct proc_status *ret);
