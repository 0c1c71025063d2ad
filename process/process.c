#include "process/process.h"

#include "process/model.h"
#include "process/perf_map_follower.h"

static struct slot_pool process_slots;

struct process *process_create(struct model *model, pid_t pid, uint64_t start_ns)
{
	struct process *process = xmalloc(sizeof(*process));
	*process = (struct process){ .references = 1,
				     .model = model,
				     .serial = ++model->last_serial,
				     .pid = pid,
				     .start_ns = start_ns,
				     .wait_status = STATUS_UNKNOWN,
				     .names.total_bytes = &model->generated_bytes };
	return process;
}

void process_retire(struct process *process)
{
	threads_forget_all(&process->threads);
	address_space_free(&process->mappings.space);
	packed_images_free(&process->unpacked.images);
	jit_code_release(process);
	code_names_free(&process->names);
	source_lines_free(&process->lines);
	perf_map_forget(process);
}

void process_unref(struct process *process)
{
	if (!process || --process->references)
		return;
	process_retire(process); // Late jobs and events may have left something since.
	slot_pool_release(&process_slots, process->slot);
	free(process->program);
	free(process->cgroup.path);
	free(process->cgroup.pod);
	process_app_free(&process->app);
	free(process);
}

struct slot process_slot(struct process *process)
{
	return slot_ensure(&process_slots, &process->slot);
}

void process_set_program(struct process *process, const char *path)
{
	free(process->program);
	process->program = path_without_deleted(path);
}
