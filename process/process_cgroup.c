#include "process/process_cgroup.h"

#include "events/pod_path.h"
#include "linux/cgroup.h"
#include "linux/cgroup_view.h"
#include "linux/clock.h"
#include "linux/pods.h"
#include "process/model.h"

// A process seldom moves, and then mostly as it starts. So the pauses grow with the time that it has stayed.
#define SHORTEST_PAUSE_NS NS_PER_S
#define LONGEST_PAUSE_NS (10 * NS_PER_S)
#define STAYS_PER_PAUSE 4
#define NAMELESS_PAUSE_NS (50 * NS_PER_MS) // The kubelet notes a container's name a moment after its start.

struct cgroup_job {
	struct job job;
	struct process *process;
	pid_t inner_pid;
	char *path, *pod; // Of a process in a pod, they are at first what is known.
};

static bool has_container(const char *pod)
{
	return pod && pod_path_has_container(pod);
}

static void name_pod(struct cgroup_job *job)
{
	char *pod = job->path && !has_container(job->pod) ? pods_name(job->path, true) : NULL;
	if (pod) {
		free(job->pod);
		job->pod = pod;
	}
}

static void run_cgroup(struct job *base)
{
	struct cgroup_job *job = (struct cgroup_job *)base;
	CLEANUP(buffer_free) struct buffer text = { 0 };
	struct proc_status status;
	// The state is read last: an exiting process has left its groups of version 1.
	if (cgroup_read(base->owner, &text) == 0 && proc_read_status(base->owner, &status) == 0 && !status.exiting) {
		job->inner_pid = status.inner_id;
		char *path = cgroup_choose_path(buffer_string(&text));
		if (job->path && strcmp(job->path, path) != 0)
			free(TAKE(job->pod));
		free(job->path);
		job->path = path;
	}
	name_pod(job);
}

static void take_known(struct cgroup_job *job, const struct process_cgroup *known)
{
	job->path = xstrdup(known->path);
	job->pod = known->pod ? xstrdup(known->pod) : NULL;
}

static void finish_cgroup(struct job *base)
{
	struct cgroup_job *job = (struct cgroup_job *)base;
	struct process *process = job->process;
	process->cgroup.job = 0;
	// One that was gone before it could be read is taken to have stayed with its parent.
	const struct process *parent = map_get(&process->model->processes, process->parent_pid);
	if (!job->path && !process->cgroup.path && parent && parent->cgroup.path)
		take_known(job, &parent->cgroup);
	struct process_cgroup *cgroup = &process->cgroup;
	if (job->path &&
	    (strcmp(job->path, cgroup->path ?: "") != 0 || strcmp(job->pod ?: "", cgroup->pod ?: "") != 0)) {
		free(cgroup->path);
		free(cgroup->pod);
		cgroup->path = TAKE(job->path);
		cgroup->pod = TAKE(job->pod);
		cgroup->lacks_container = cgroup->pod && !has_container(cgroup->pod);
		cgroup->version++;
		cgroup->entered_ns = cgroup->read_ns;
	}
	process->inner_pid = job->inner_pid ?: process->inner_pid;
	process_unref(process);
	free(job->path);
	free(job->pod);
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
	if (process->cgroup.pod)
		take_known(job, &process->cgroup);
	process->cgroup.job = jobs_submit(process->model->jobs, &job->job);
}

void process_cgroup_refresh(struct process *process)
{
	const struct process_cgroup *cgroup = &process->cgroup;
	uint64_t pause_ns = (cgroup->read_ns - cgroup->entered_ns) / STAYS_PER_PAUSE;
	uint64_t shortest_ns = cgroup->lacks_container ? NAMELESS_PAUSE_NS : SHORTEST_PAUSE_NS;
	if (process->model->now_ns > cgroup->read_ns + MIN(MAX(pause_ns, shortest_ns), LONGEST_PAUSE_NS))
		process_cgroup_read(process);
}

void process_cgroup_inherit(struct process_cgroup *cgroup, const struct process_cgroup *origin)
{
	if (origin->path)
		*cgroup = (struct process_cgroup){ .path = xstrdup(origin->path),
						   .pod = origin->pod ? xstrdup(origin->pod) : NULL,
						   .lacks_container = origin->lacks_container,
						   .read_ns = origin->read_ns,
						   .entered_ns = origin->read_ns };
}
