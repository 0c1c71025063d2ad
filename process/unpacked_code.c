#include "process/unpacked_code.h"

#include <fcntl.h>

#include "linux/proc.h"
#include "process/model.h"

#define MAX_CANDIDATES 2048

struct unpack_job {
	struct job job;
	struct process *process; // For finish alone.
	bool is_listed;
	struct packed_images images;
	struct span *spans; // Anonymous ones. Those that hold an image get its offset.
	size_t span_count, span_capacity;
};

static void run_job(struct job *base)
{
	struct unpack_job *job = (struct unpack_job *)base;
	CLEANUP(closep) int program_fd = job->is_listed ? -1 : proc_open(base->owner, "exe", O_RDONLY);
	if (program_fd >= 0) {
		packed_images_read(program_fd, &job->images);
		job->is_listed = true;
	}
	CLEANUP(closep) int memory_fd = job->images.count ? proc_open(base->owner, "mem", O_RDONLY) : -1;
	for (size_t i = 0; memory_fd >= 0 && i < job->span_count; i++) {
		struct span *span = &job->spans[i];
		uint64_t offset;
		if (packed_images_find(&job->images, memory_fd, (struct range){ span->start, span->end }, &offset))
			span->offset = offset;
	}
}

static struct module *program_of(const struct process *process)
{
	const struct address_space *space = &process->mappings.space;
	for (size_t i = 0; process->program && i < space->count; i++)
		if (space->spans[i].module && strcmp(space->spans[i].module->path, process->program) == 0)
			return space->spans[i].module;
	return NULL;
}

static void finish_job(struct job *base)
{
	struct unpack_job *job = (struct unpack_job *)base;
	struct process *process = job->process;
	struct address_space *space = &process->mappings.space;
	// What was read after an exec describes the next program.
	struct module *program = process->replaced && process->end_ns < base->finished_ns ? NULL : program_of(process);
	for (size_t i = 0; program && i < job->span_count; i++) {
		struct span *span = &job->spans[i];
		const struct span *now = address_space_find(space, span->start, UINT64_MAX);
		if (!span->offset || !now || now->module || now->from_ns != span->from_ns)
			continue;
		span->module = program;
		address_space_add(space, span);
		jit_code_forget(process, span->start, span->end);
	}
	process->unpacked.job = 0;
	process->unpacked.is_listed = job->is_listed;
	process->unpacked.images = job->images;
	process_unref(process);
	free(job->spans);
	free(job);
}

job_id unpacked_code_restore(struct process *process)
{
	struct unpacked_code *unpacked = &process->unpacked;
	if (!unpacked->is_due || unpacked->job || !process->runtime.is_dotnet || process->end_ns ||
	    (unpacked->is_listed && !unpacked->images.count))
		return unpacked->job;
	struct unpack_job *job = xcalloc(1, sizeof(*job));
	job->job = (struct job){ .run = run_job, .finish = finish_job, .owner = process->pid, .urgent = true };
	job->process = process_ref(process);
	job->is_listed = unpacked->is_listed;
	job->images = unpacked->images;
	const struct address_space *space = &process->mappings.space;
	for (size_t i = 0; i < space->count && job->span_count < MAX_CANDIDATES; i++) {
		const struct span *span = &space->spans[i];
		if (!span->module)
			*ARRAY_PUSH(job->spans, job->span_count, job->span_capacity) =
				(struct span){ .start = span->start, .end = span->end, .from_ns = span->from_ns };
	}
	*unpacked = (struct unpacked_code){ .job = jobs_submit(process->model->jobs, &job->job) };
	return unpacked->job;
}
