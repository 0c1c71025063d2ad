#include "record/sources/hotplug.h"

#include "linux/clock.h"

// The threads of the targets, and of the children that they have by now.
static pid_t *list_recorded_threads(const struct model *model, size_t *count)
{
	pid_t *all = NULL;
	size_t capacity = 0;
	*count = 0;
	const struct process *process;
	MAP_FOR_EACH(process, &model->processes) {
		if (!process->selected || process->end_ns)
			continue;
		size_t thread_count;
		CLEANUP(freep) pid_t *threads = proc_list_threads(process->pid, &thread_count);
		for (size_t i = 0; i < thread_count; i++)
			*ARRAY_PUSH(all, *count, capacity) = threads[i];
	}
	return all;
}

// One source's failure leaves the others their events. Returns whether all have them.
static bool restore_cpu(const struct source_context *context, struct event_source *const *sources, size_t source_count,
			const struct perf_scope *scope)
{
	bool is_restored = true;
	for (size_t i = 0; i < source_count; i++) {
		struct error err;
		int rc = sources[i]->restore_cpu ? sources[i]->restore_cpu(sources[i], scope, &err) : 0;
		if (rc == 0 || !is_restored)
			continue;
		is_restored = false;
		gaps_add(&context->summary->gaps, &(struct gap){ .kind = GAP_CPU_ADDED,
								 .count = scope->cpus->items[0],
								 .from_ns = context->kernel->cpus_checked_ns,
								 .error_number = -rc,
								 .cause = err.cause,
								 .remedy = err.remedy });
	}
	return is_restored;
}

void hotplug_check(const struct source_context *context, struct event_source *const *sources, size_t source_count)
{
	struct kernel_access *kernel = context->kernel;
	uint64_t now_ns = clock_now_ns();
	CLEANUP(cpu_list_free) struct cpu_list arrived = { 0 };
	CLEANUP(cpu_list_free) struct cpu_list restored = { 0 };
	if (kernel->has_perf)
		cpu_watch_check(&kernel->cpu_watch, &arrived);

	struct perf_scope scope = kernel->scope;
	CLEANUP(freep) pid_t *tids = NULL;
	if (arrived.count && kernel->scope.tid_count)
		scope.tids = tids = list_recorded_threads(pipeline_model(context->pipeline), &scope.tid_count);
	for (size_t i = 0; i < arrived.count; i++) {
		// The events of a thread outlast their CPU's absence.
		if (kernel->scope.tid_count && (!tids || cpu_list_has(&kernel->online, arrived.items[i])))
			continue;
		cpu_list_add(&kernel->online, arrived.items[i]);
		scope.cpus = &(struct cpu_list){ .items = &arrived.items[i], .count = 1 };
		if (restore_cpu(context, sources, source_count, &scope))
			cpu_list_add(&restored, arrived.items[i]);
	}
	if (restored.count) {
		CLEANUP(freep) char *list = cpu_list_format(&restored);
		// The number keeps each arrival a gap of its own.
		gaps_add(&context->summary->gaps, &(struct gap){ .kind = GAP_CPUS_REACHED_LATE,
								 .subject = list,
								 .total = ++kernel->arrival_count,
								 .from_ns = kernel->cpus_checked_ns,
								 .until_ns = clock_now_ns() });
	}
	kernel->cpus_checked_ns = now_ns;
}
