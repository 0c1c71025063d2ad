#include "process/process_scan.h"

#include <stdio.h>

#include "linux/cgroup.h"
#include "process/model.h"

struct process_job {
	struct job job;
	struct process *process, *source;
	bool has_status;
	struct proc_status status;
	char *program;
	struct buffer maps;
};

static void run_process(struct job *base)
{
	struct process_job *job = (struct process_job *)base;
	job->has_status = proc_read_status(base->owner, &job->status) == 0;
	job->program = proc_read_link(base->owner, "exe");
	if (proc_read(base->owner, "maps", &job->maps) < 0)
		job->maps.size = 0;
}

// Readers cut a process's name at its last slash, which would leave "0:1" of "kworker/0:1".
static void name_after_task(struct process *process, char *name)
{
	for (char *slash; (slash = strchr(name, '/'));)
		*slash = '_';
	process_set_program(process, name);
}

static void apply_scan(struct process_job *job)
{
	struct process *process = job->process;
	if (job->program)
		process_set_program(process, job->program);
	else if (job->has_status && !process->program)
		name_after_task(process, job->status.comm);
	if (job->has_status && job->source == process) {
		process->parent_pid = process->parent_pid ?: job->status.parent_pid;
		process->inner_pid = job->status.inner_id;
	}
	// The first scan tells how things stood from the start. A later one follows lost records, and overrules.
	bool first = !process->scanned_ns && (!process->start_ns || process->thread_count);
	struct mapping mapping;
	for (char *text = buffer_string(&job->maps); maps_next(&text, &mapping);)
		if (mapping.executable)
			process_add_mapping(process, &mapping, first ? 0 : MAX(process->scanned_ns, process->start_ns),
					    first);
	process->scanned_ns = job->job.started_ns;
}

static void finish_process(struct job *base)
{
	struct process_job *job = (struct process_job *)base;
	struct process *process = job->process, *source = job->source;
	process->scan_job = 0;
	// What was read after an exec describes the next program.
	bool outdated = source->replaced && source->end_ns < base->finished_ns;
	if (!outdated)
		apply_scan(job);
	// A child that is gone before it was read still had its parent's mappings.
	if ((outdated || !job->maps.size) && source == process && process->start_ns && !process->scanned_ns)
		process->needs_scan = process->end_ns && process->parent_pid;
	process_unref(process);
	process_unref(source);
	buffer_free(&job->maps);
	free(job->program);
	free(job);
}

job_id process_scan(struct process *process)
{
	if (!process->needs_scan || process->scan_job)
		return process->scan_job;
	process->needs_scan = false;
	struct process *source = process;
	if (process->end_ns && process->start_ns && process->parent_pid)
		source = model_process(process->model, process->parent_pid, process->start_ns);

	struct process_job *job = xcalloc(1, sizeof(*job));
	job->job = (struct job){ .run = run_process, .finish = finish_process, .owner = source->pid, .urgent = true };
	job->process = process_ref(process);
	job->source = process_ref(source);
	return process->scan_job = jobs_submit(process->model->jobs, &job->job);
}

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
	if (proc_read(base->owner, "cgroup", &text) < 0 || proc_read_status(base->owner, &status) < 0 || status.exiting)
		return;
	job->inner_pid = status.inner_id;
	job->path = cgroup_choose_path(buffer_string(&text));
}

static void finish_cgroup(struct job *base)
{
	struct cgroup_job *job = (struct cgroup_job *)base;
	struct process *process = job->process;
	process->cgroup_job = 0;
	// One that was gone before it could be read is taken to have stayed with its parent.
	const struct process *parent = map_get(&process->model->processes, process->parent_pid);
	if (!job->path && !process->cgroup && parent && parent->cgroup)
		job->path = xstrdup(parent->cgroup);
	if (job->path && (!process->cgroup || strcmp(job->path, process->cgroup) != 0)) {
		free(process->cgroup);
		process->cgroup = TAKE(job->path);
		process->cgroup_version++;
	}
	process->inner_pid = job->inner_pid ?: process->inner_pid;
	process_unref(process);
	free(job->path);
	free(job);
}

void process_read_cgroup(struct process *process)
{
	process->cgroup_read_ns = process->model->now_ns;
	if (!process->pid || process->cgroup_job)
		return;
	struct cgroup_job *job = xcalloc(1, sizeof(*job));
	job->job = (struct job){ .run = run_cgroup, .finish = finish_cgroup, .owner = process->pid };
	job->process = process_ref(process);
	process->cgroup_job = jobs_submit(process->model->jobs, &job->job);
}

struct thread_job {
	struct job job;
	struct thread *thread;
	pid_t tid;
	bool gone;
	struct buffer name;
};

static void run_thread(struct job *base)
{
	struct thread_job *job = (struct thread_job *)base;
	char path[32];
	snprintf(path, sizeof(path), "task/%d/comm", job->tid);
	int rc = proc_read(base->owner, path, &job->name);
	job->gone = rc == -ENOENT || rc == -ESRCH;
	bool found = rc == 0 && job->name.size;
	job->name.size = found ? job->name.size - 1 : 0; // Without the newline.
}

static void finish_thread(struct job *base)
{
	struct thread_job *job = (struct thread_job *)base;
	if (!*job->thread->name)
		snprintf(job->thread->name, sizeof(job->thread->name), "%s", buffer_string(&job->name));
	if (job->gone && !job->thread->exited_ns) // No record of its exit is to come.
		job->thread->exited_ns = base->finished_ns;
	thread_unref(job->thread);
	buffer_free(&job->name);
	free(job);
}

void thread_scan(struct thread *thread)
{
	thread->scanned = true;
	if (thread->tid <= 0)
		return;
	struct thread_job *job = xcalloc(1, sizeof(*job));
	job->job = (struct job){ .run = run_thread, .finish = finish_thread, .owner = thread->process->pid };
	job->thread = thread_ref(thread);
	job->tid = thread->tid;
	jobs_submit(thread->process->model->jobs, &job->job);
}
