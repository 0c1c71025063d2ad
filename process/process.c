#include "process/process.h"

#include <stdio.h>

#include "process/jit_code.h"
#include "process/model.h"
#include "process/perf_map_follower.h"

static struct slot_pool process_slots, thread_slots;

struct process *process_create(struct model *model, pid_t pid, uint64_t start_ns)
{
	struct process *process = xmalloc(sizeof(*process));
	*process = (struct process){ .references = 1,
				     .model = model,
				     .serial = ++model->last_serial,
				     .pid = pid,
				     .start_ns = start_ns,
				     .wait_status = STATUS_UNKNOWN,
				     .names.total_bytes = &model->generated_bytes,
				     .memory_fd = -1 };
	return process;
}

void process_retire(struct process *process)
{
	struct thread *thread;
	MAP_FOR_EACH(thread, &process->threads)
		thread_unref(thread);
	map_free(&process->threads);
	map_free(&process->inner_tids);
	address_space_free(&process->space);
	jit_code_forget(process, 0, UINT64_MAX);
	code_names_free(&process->names);
	perf_map_forget(process);
	if (!process->memory_job_count)
		closep(&process->memory_fd);
}

void process_unref(struct process *process)
{
	if (!process || --process->references)
		return;
	process_retire(process); // Late jobs and events may have left something since.
	slot_pool_release(&process_slots, process->slot);
	free(process->program);
	free(process->cgroup);
	free(process);
}

void thread_unref(struct thread *thread)
{
	if (!thread || --thread->references)
		return;
	process_unref(thread->process);
	slot_pool_release(&thread_slots, thread->slot);
	free(thread);
}

struct slot process_slot(struct process *process)
{
	return slot_ensure(&process_slots, &process->slot);
}

struct slot thread_slot(struct thread *thread)
{
	return slot_ensure(&thread_slots, &thread->slot);
}

struct thread *process_add_thread(struct process *process, pid_t tid, const char *name)
{
	struct thread *thread = xmalloc(sizeof(*thread));
	*thread = (struct thread){ .references = 1, .tid = tid, .process = process_ref(process) };
	snprintf(thread->name, sizeof(thread->name), "%s", name);
	thread_unref(map_put(&process->threads, tid, thread));
	return thread;
}

void process_forget_threads(struct process *process, uint64_t exited_before_ns)
{
	CLEANUP(freep) pid_t *gone = NULL;
	size_t count = 0, capacity = 0;
	struct thread *thread;
	MAP_FOR_EACH(thread, &process->threads)
		if (thread->exited_ns && thread->exited_ns < exited_before_ns)
			*ARRAY_PUSH(gone, count, capacity) = thread->tid;
	for (size_t i = 0; i < count; i++)
		thread_unref(map_remove(&process->threads, gone[i]));
	if (!count)
		return;
	struct map kept = { 0 };
	void *tid;
	MAP_FOR_EACH(tid, &process->inner_tids)
		if (map_get(&process->threads, (uintptr_t)tid))
			map_put(&kept, MAP_KEY(tid, &process->inner_tids), tid);
	map_free(&process->inner_tids);
	process->inner_tids = kept;
}

void process_set_program(struct process *process, const char *path)
{
	free(process->program);
	process->program = path_without_deleted(path);
}

static struct module_use use_of(const struct process *process, const struct span *span)
{
	struct module_use use = { .process_serial = process->serial,
				  .pids = { process->pid },
				  .pid_count = 1,
				  .start = span->start,
				  .end = span->end,
				  .offset = span->offset };
	// A short process is gone by now, but its ancestors are likely to see the same files.
	for (; process && process->parent_pid && use.pid_count < ARRAY_SIZE(use.pids) - 1;
	     process = map_get(&process->model->processes, process->parent_pid))
		use.pids[use.pid_count++] = process->parent_pid;
	use.pids[use.pid_count++] = 0;
	return use;
}

static void open_early(struct process *process, const struct span *span)
{
	if (!process->active || !span->module || span->module->fd >= 0)
		return;
	struct module_use use = use_of(process, span);
	module_open(&process->model->modules, span->module, &use);
}

static bool shows_dotnet(const char *path)
{
	return strstr(path, "/libcoreclr.so") || strstr(path, "/memfd:doublemapper") ||
	       strstr(path, "/System.Private.CoreLib.dll");
}

void process_add_mapping(struct process *process, const struct mapping *mapping, uint64_t time_ns, bool fill_only)
{
	struct span span = { .start = mapping->start, .end = mapping->end, .from_ns = time_ns };
	if (!mapping_is_anonymous(mapping)) {
		span.module = modules_get(&process->model->modules, mapping, process->model->now_ns);
		span.offset = mapping->offset;
	}
	if (fill_only)
		address_space_fill(&process->space, &span);
	else if (address_space_add(&process->space, &span))
		jit_code_forget(process, span.start, span.end);
	if (process->selected && process->space.count == MAX_SPANS)
		gaps_add(process->model->gaps, &(struct gap){ .kind = GAP_TOO_MANY_MAPPINGS, .pid = process->pid });
	process->is_dotnet |= shows_dotnet(mapping->path);
	open_early(process, &span);
	module_unref(span.module);
}

void process_activate(struct process *process)
{
	if (process->active)
		return;
	process->active = true;
	for (size_t i = 0; i < process->space.count; i++)
		open_early(process, &process->space.spans[i]);
}

job_id process_await_names(struct process *process, const struct span *span)
{
	if (span->module->names_tried)
		return span->module->names_job;
	struct module_use use = use_of(process, span);
	return module_load_names(&process->model->modules, span->module, &use);
}

job_id process_find_code(struct process *process, const struct span *span, struct module_code *ret)
{
	if (!module_find_code(span->module, span->offset, ret)) {
		struct module_use use = use_of(process, span);
		return module_load(&process->model->modules, span->module, &use);
	}
	if (ret->elf)
		process_await_names(process, span);
	process->is_dotnet |= ret->r2r != NULL;
	return 0;
}
