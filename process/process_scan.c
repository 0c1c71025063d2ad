#include "process/process_scan.h"

#include "linux/moved_code.h"
#include "process/model.h"

struct process_job {
	struct job job;
	struct process *process, *source;
	bool has_status;
	struct proc_status status;
	char *program;
	struct buffer maps;
	struct mapping *mappings; // Their paths point into maps.
	size_t mapping_count, mapping_capacity;
};

static void run_process(struct job *base)
{
	struct process_job *job = (struct process_job *)base;
	job->has_status = proc_read_status(base->owner, &job->status) == 0;
	job->program = proc_read_link(base->owner, "exe");
	if (proc_read(base->owner, "maps", &job->maps) < 0)
		job->maps.size = 0;
	struct mapping mapping;
	for (char *text = buffer_string(&job->maps); maps_next(&text, &mapping);)
		*ARRAY_PUSH(job->mappings, job->mapping_count, job->mapping_capacity) = mapping;
	moved_code_restore(base->owner, job->mappings, job->mapping_count);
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
		if (job->status.leader_exited && !process->threads.leader_exited_ns)
			process->threads.leader_exited_ns = job->job.started_ns;
	}
	bool keeps_mappings = !process->end_ns || address_spaces_have_room();
	// The first scan tells how things stood from the start. A later one follows lost records, and overrules.
	bool first = !process->scan.last_ns && (!process->start_ns || process->threads.live_count);
	for (size_t i = 0; keeps_mappings && i < job->mapping_count; i++) {
		const struct mapping *mapping = &job->mappings[i];
		// The kernel's records told of moved code as anonymous memory.
		bool yields = first && !mapping->is_moved;
		if (mapping->executable)
			process_add_mapping(process, mapping, first ? 0 : MAX(process->scan.last_ns, process->start_ns),
					    yields);
	}
	process->scan.last_ns = job->job.started_ns;
	if (process->selected)
		process_app_refresh(process);
}

static void finish_process(struct job *base)
{
	struct process_job *job = (struct process_job *)base;
	struct process *process = job->process, *source = job->source;
	process->scan.job = 0;
	// What was read after an exec describes the next program.
	bool outdated = source->replaced && source->end_ns < base->finished_ns;
	if (!outdated)
		apply_scan(job);
	// A child that is gone before it was read still had its parent's mappings.
	if ((outdated || !job->maps.size) && source == process && process->start_ns && !process->scan.last_ns)
		process->scan.is_needed = process->end_ns && process->parent_pid;
	process_unref(process);
	process_unref(source);
	buffer_free(&job->maps);
	free(job->mappings);
	free(job->program);
	free(job);
}

job_id process_scan(struct process *process)
{
	if (!process->scan.is_needed || process->scan.job)
		return process->scan.job;
	process->scan.is_needed = false;
	struct process *source = process;
	if (process->end_ns && process->start_ns && process->parent_pid)
		source = model_process(process->model, process->parent_pid, process->start_ns);

	struct process_job *job = xcalloc(1, sizeof(*job));
	job->job = (struct job){ .run = run_process, .finish = finish_process, .owner = source->pid, .urgent = true };
	job->process = process_ref(process);
	job->source = process_ref(source);
	return process->scan.job = jobs_submit(process->model->jobs, &job->job);
}
