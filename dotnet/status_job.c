#include "dotnet/status_job.h"

#include <errno.h>

struct status_job {
	struct job job;
	struct proc_status status;
	int rc;
};

static void run_read(struct job *base)
{
	struct status_job *job = (struct status_job *)base;
	job->rc = proc_read_status(base->owner, &job->status);
}

int status_job_read(struct jobs *jobs, pid_t pid, struct proc_status *ret)
{
	struct status_job job = { .job = { .run = run_read, .owner = pid } };
	if (!jobs_call(jobs, &job.job, sizeof(job)))
		return -ETIMEDOUT;
	*ret = job.status;
	return job.rc;
}
