#include "process/process_cgroup.h"

#include "linux/cgroup.h"
#include "linux/cgroup_view.h"
#include "linux/clock.h"
#include "process/model.h"

// A process seldom moves, and then mostly as it starts. So the pauses grow with the time that it has stayed.
#define SHORTEST_PAUSE_NS NS_PER_S
#define LONGEST_PAUSE_NS (10 * NS_PER_S)
#define STAYS_PER_PAUSE 4

struct cgroup_job {
	struct job job;
	struct process *process;
	pid_t inner_pid;
	char *path;
};

static void run_cgroup(struct job *base)
{
	struct cgroup_job *job = (struct cgroup_job *)base;
	CLEANUP(buffer_free) struct buffer text = { 0 };
	struct proc_status status;
	// The state is read last: an exiting process has left its groups of version 1.
	if (cgroup_read(base->owner, &text) < 0 || proc_read_status(base->owner, &status) < 0 || status.exiting)
		return;
	job->inner_pid = status.inner_id;
	job->path = cgroup_choose_path(buffer_string(&text));
}

static void finish_cgroup(struct job *base)
{
	struct cgroup_job *job = (struct cgroup_job *)base;
	struct process *process = job->process;
	process->cgroup.job = 0;
	// One that was gone before it could be read is taken to have stayed with its parent.
	const struct process *parent = map_get(&process->model->processes, process->parent_pid);
	if (!job->path && !process->cgroup.path && parent && parent->cgroup.path)
		job->path = xstrdup(parent->cgroup.path);
	if (job->path && (!process->cgroup.path || strcmp(job->path, process->cgroup.path) != 0)) {
		free(process->cgroup.path);
		process->cgroup.path = TAKE(job->path);
		process->cgroup.version++;
		process->cgroup.entered_ns = process->cgroup.read_ns;
	}
	process->inner_pid = job->inner_pid ?: process->inner_pid;
	process_unref(process);
	free(job->path);
	free(job);
}

void process_cgroup_read(struct process *process)
{
	process->cgroup.read_ns = process->model->now_ns;
	if (!process->pid || process->cgroup.job)
		return;
	struct cgroup_job *job = xcalloc(1, sizeof(*job));
	job->job = (struct job){ .run = run_cgroup, .finish = finish_cgroup, .owner = process->pid };
	job->process = process_ref(process);
	process->cgroup.job = jobs_submit(process->model->jobs, &job->job);
}

void process_cgroup_refresh(struct process *process)
{
	const struct process_cgroup *cgroup = &process->cgroup;
	uint64_t pause_ns = (cgroup->read_ns - cgroup->entered_ns) / STAYS_PER_PAUSE;
	if (process->model->now_ns > cgroup->read_ns + MIN(MAX(pause_ns, SHORTEST_PAUSE_NS), LONGEST_PAUSE_NS))
		process_cgroup_read(process);
}

void process_cgroup_inherit(struct process_cgroup *cgroup, const struct process_cgroup *origin)
{
	if (origin->path)
		*cgroup = (struct process_cgroup){ .path = xstrdup(origin->path),
						   .read_ns = origin->read_ns,
						   .entered_ns = origin->read_ns };
}
