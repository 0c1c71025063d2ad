#include "process/mappings.h"

#include "process/model.h"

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
	if (!process->mappings.is_active || !span->module || span->module->fd >= 0)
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
	if (strcmp(mapping->path, "[uprobes]") == 0) {
		process->mappings.probe_page = mapping->start;
		process->mappings.probe_page_size = mapping->end - mapping->start;
	}
	if (fill_only)
		address_space_fill(&process->mappings.space, &span);
	else if (address_space_add(&process->mappings.space, &span))
		jit_code_forget(process, span.start, span.end);
	if (process->selected && process->mappings.space.count == MAX_SPANS)
		gaps_add(process->model->gaps, &(struct gap){ .kind = GAP_TOO_MANY_MAPPINGS, .pid = process->pid });
	process->runtime.is_dotnet |= shows_dotnet(mapping->path);
	process->runtime.is_python |= strstr(basename(mapping->path), "python3") != NULL;
	process->unpacked.is_due |= !span.module && !strstr(mapping->path, "/memfd:");
	open_early(process, &span);
	module_unref(span.module);
}

void process_activate(struct process *process)
{
	if (process->lines.has_pending)
		source_lines_search(process);
	unpacked_code_restore(process);
	if (process->mappings.is_active)
		return;
	process->mappings.is_active = true;
	for (size_t i = 0; i < process->mappings.space.count; i++)
		open_early(process, &process->mappings.space.spans[i]);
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
	process->runtime.is_dotnet |= ret->r2r != NULL;
	return 0;
}
