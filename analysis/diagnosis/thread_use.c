#include "analysis/diagnosis/thread_use.h"

static int begin(void *state, struct trace_scan *scan, struct error *err)
{
	(void)err;
	struct thread_use *use = state;
	use->cpu.grouping = GROUP_BY_PROCESS;
	if (trace_has_role(scan->trace, ROLE_CPU_SAMPLE))
		metric_listen(scan, &(struct metric){ METRIC_CPU, UNIT_NANOSECONDS, "cpu", .detail = STACK_OF_LINES },
			      stack_sums_add, &use->cpu);
	return 0;
}

static struct process_use *use_of(struct thread_use *use, const struct trace_scan *scan,
				  const struct trace_process *process)
{
	struct process_use *found = map_get(&use->processes, process->pid);
	if (!found) {
		map_put(&use->processes, process->pid, found = xcalloc(1, sizeof(*found)));
		found->work.pid = process->pid;
		found->work.duration_ns = trace_scope_duration_ns(scan->scope, scan->trace);
	}
	found->work.name = process->name;
	return found;
}

static int finish(void *state, const struct trace_scan *scan, struct result *result, struct error *err)
{
	(void)result, (void)err;
	struct thread_use *use = state;
	const struct trace_contents *contents = trace_contents(scan->trace);
	for (size_t i = 0; i < use->cpu.count; i++) {
		struct process_work *work = &use_of(use, scan, use->cpu.rows[i].thread->process)->work;
		work->busy_ns = work->cpu_ns += use->cpu.rows[i].sum.weight;
	}
	for (size_t i = 0; i < contents->process_count; i++)
		use_of(use, scan, contents->processes[i]);
	return 0;
}

static void release(void *state)
{
	struct thread_use *use = state;
	struct process_use *process;
	MAP_FOR_EACH(process, &use->processes)
		free(process);
	map_free(&use->processes);
	stack_sums_free(&use->cpu);
}

const struct analysis thread_use_analysis = {
	.name = "thread-use",
	.state_size = sizeof(struct thread_use),
	.begin = begin,
	.finish = finish,
	.release = release,
};
