// One line of the app takes much of the CPU.
#include "analysis/diagnosis/thread_use.h"

static void check(struct diagnosis *diagnosis, const struct question *const *inputs)
{
	const struct thread_use *use = inputs[0]->state;
	if (!trace_has_role(diagnosis_scan(diagnosis)->trace, ROLE_CPU_SAMPLE))
		diagnosis_not_checked(diagnosis, VALUE_TEXT("The trace has no CPU samples."));
	for (size_t i = 0; i < use->cpu.count; i++) {
		const struct stack_sum *row = &use->cpu.rows[i];
		struct process_work work = diagnosis_work(diagnosis, row->thread->process->pid);
		if (row->sum.weight < work.cpu_ns / 2)
			continue;
		struct finding *finding = diagnosis_add(
			diagnosis, work.pid, row->sum.weight,
			SENTENCE("One stack takes {} of the CPU time.", VALUE_SHARE(row->sum.weight, work.cpu_ns)));
		finding->place = stack_app_place(row->stack);
		finding_add_evidence(finding, SENTENCE("It has {} samples.", VALUE_COUNT(row->sum.samples)));
		finding_set_next(finding, "report", "--lines", NULL);
	}
}

const struct diagnosis_rule cpu_rule = { FINDING_CPU, { { .analysis = &thread_use_analysis } }, check };
