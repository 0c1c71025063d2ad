#include "process/model.h"

#include <stdio.h>

void model_init(struct model *model, struct jobs *jobs, struct gaps *gaps, const struct model_listener *listener,
		bool use_perf_maps)
{
	*model = (struct model){ .jobs = jobs,
				 .gaps = gaps,
				 .listener = *listener,
				 .use_perf_maps = use_perf_maps,
				 .kernel = { .jobs = jobs, .gaps = gaps },
				 .modules = { .jobs = jobs, .gaps = gaps } };
}

static void drop_runs(struct process *process)
{
	while (process) {
		struct process *earlier = TAKE(process->earlier);
		process->model->has_stale_symbols |= process->mappings.is_active;
		process_retire(process);
		process_unref(process);
		process = earlier;
	}
}

void model_free(struct model *model)
{
	struct process *process;
	MAP_FOR_EACH(process, &model->processes)
		drop_runs(process);
	map_free(&model->processes);
	modules_free(&model->modules);
	kernel_code_free(&model->kernel);
	app_code_free(&model->app_patterns);
}

static void end_process(struct model *model, struct process *process, uint64_t time_ns)
{
	if (!process || process->end_ns)
		return;
	process->end_ns = time_ns;
	model->listener.ended(model->listener.context, process);
}

static void begin_process(struct model *model, struct process *process, const struct process *origin)
{
	if (origin)
		process_cgroup_inherit(&process->cgroup, &origin->cgroup);
	end_process(model, map_get(&model->processes, process->pid), process->start_ns);
	process->earlier = map_put(&model->processes, process->pid, process);
	model->listener.started(model->listener.context, process, origin);
}

struct process *model_process(struct model *model, pid_t pid, uint64_t time_ns)
{
	struct process *process = map_get(&model->processes, pid);
	if (!process) {
		process = process_create(model, pid, 0);
		process->scan.is_needed = pid > 0;
		if (!pid) { // The idle tasks.
			process_set_program(process, "Idle");
			process->threads.live_count = 1;
		}
		begin_process(model, process, NULL);
	}
	while (process->start_ns > time_ns && process->earlier)
		process = process->earlier;
	return process;
}

static void fork_process(struct model *model, pid_t pid, const struct process *parent, const char *name,
			 uint64_t time_ns)
{
	struct process *child = process_create(model, pid, time_ns);
	child->is_fork = true;
	child->threads.live_count = 1;
	child->scan.is_needed = !parent || parent->scan.is_needed || parent->scan.job;
	process_add_thread(child, pid, name);
	bool copies_mappings = address_spaces_have_room();
	if (parent) {
		child->parent_pid = parent->pid;
		child->runtime.is_dotnet = parent->runtime.is_dotnet;
		child->runtime.is_python = parent->runtime.is_python;
		process_app_inherit(&child->app, &parent->app);
		child->program = parent->program ? xstrdup(parent->program) : NULL;
		for (size_t i = 0; copies_mappings && i < parent->mappings.space.count; i++)
			address_space_add(&child->mappings.space, &parent->mappings.space.spans[i]);
	}
	begin_process(model, child, parent);
	child->scan.is_needed |= !copies_mappings; // They are read at its first event.
}

void model_fork(struct model *model, pid_t pid, pid_t tid, pid_t parent_pid, pid_t parent_tid, uint64_t time_ns)
{
	// A parent outside the recorder's PID namespace has pid 0.
	struct process *parent = parent_pid > 0 ? model_process(model, parent_pid, time_ns) : NULL;
	const struct thread *creator = parent ? map_get(&parent->threads.by_tid, parent_tid) : NULL;
	char name[COMM_SIZE];
	snprintf(name, sizeof(name), "%s", creator ? creator->name : "");
	if (pid == tid) {
		fork_process(model, pid, parent, name, time_ns);
		return;
	}
	struct process *process = model_process(model, pid, time_ns);
	process_add_thread(process, tid, name);
	process->threads.live_count += process->threads.live_count > 0;
}

void model_exec(struct model *model, pid_t pid, const char *name, uint64_t time_ns)
{
	struct process *old = model_process(model, pid, time_ns), *process = process_create(model, pid, time_ns);
	old->replaced = true;
	process->parent_pid = old->parent_pid;
	process->inner_pid = old->inner_pid;
	process->threads.live_count = 1;
	process->mappings.awaits_program = true;
	process_set_program(process, name);
	process_add_thread(process, pid, name);
	begin_process(model, process, old);
}

void model_rename(struct model *model, pid_t pid, pid_t tid, const char *name, uint64_t time_ns)
{
	struct process *process = model_process(model, pid, time_ns);
	struct thread *thread = process_thread_named(process, tid, name);
	snprintf(thread->name, sizeof(thread->name), "%s", name);
	thread->rename_count++;
}

void model_map(struct model *model, pid_t pid, const struct mapping *mapping, uint64_t time_ns)
{
	struct process *process = model_process(model, pid, time_ns);
	if (process->mappings.awaits_program && mapping->file.inode) {
		process_set_program(process, mapping->path);
		process->mappings.awaits_program = false;
		process->threads.live_count = 1;
	}
	// Either the file is gone, or its code has been moved to this memory. Only a scan can tell.
	const struct span *covered = address_space_find(&process->mappings.space, mapping->end - 1, time_ns);
	if (!covered || !covered->module)
		covered = address_space_find(&process->mappings.space, mapping->start, time_ns);
	if (covered && covered->module && mapping_is_anonymous(mapping))
		process->scan.is_needed = true;
	process_add_mapping(process, mapping, time_ns, false);
	if (process->selected)
		process_app_refresh(process);
}

void model_exit(struct model *model, pid_t pid, pid_t tid, uint64_t time_ns)
{
	struct process *process = map_get(&model->processes, pid);
	if (!process)
		return;
	// The exec of a setuid or setcap program reports an exit too. If this one is real, the sweep will notice.
	if (process->mappings.awaits_program) {
		process->threads.live_count = process->threads.next_check_ns = 0;
		return;
	}
	if (process_exit_thread(process, tid, time_ns))
		end_process(model, process, time_ns);
}

void model_end(struct model *model, pid_t pid, int wait_status, uint64_t time_ns)
{
	struct process *process = model_process(model, pid, time_ns);
	process->wait_status = wait_status;
	end_process(model, process, time_ns);
}

void model_rescan_all(struct model *model)
{
	struct process *process;
	MAP_FOR_EACH(process, &model->processes) {
		process->scan.is_needed = process->pid && !process->end_ns;
		process->threads.live_count = !process->pid;
		process->threads.next_check_ns = 0;
		process->mappings.awaits_program = false;
		process->is_launcher = false; // The record of its exec may be among the lost.
	}
}

static void sweep_process(struct model *model, struct process *process, uint64_t before_ns)
{
	if (!process->end_ns && process_has_vanished(process, model->now_ns))
		end_process(model, process, process->threads.leader_exited_ns ?: model->now_ns);
	threads_forget_exited(&process->threads, before_ns);
	address_space_forget_past(&process->mappings.space, before_ns);
	model->has_stale_symbols |= code_names_sweep(&process->names);
	while (process->earlier && process->earlier->end_ns >= before_ns)
		process = process->earlier;
	drop_runs(TAKE(process->earlier));
}

void model_sweep(struct model *model, uint64_t before_ns)
{
	CLEANUP(freep) pid_t *gone = NULL;
	size_t count = 0, capacity = 0;
	struct process *process;
	MAP_FOR_EACH(process, &model->processes) {
		if (process->end_ns && process->end_ns < before_ns)
			*ARRAY_PUSH(gone, count, capacity) = process->pid;
		else
			sweep_process(model, process, before_ns);
	}
	for (size_t i = 0; i < count; i++)
		drop_runs(map_remove(&model->processes, gone[i]));
	kernel_code_forget_past(&model->kernel, before_ns);
	modules_sweep(&model->modules, model->now_ns);
}
