// Other programs take the CPUs on which the process is ready to run. Threads that only wait for each other are no
// finding.
#include "analysis/diagnosis/cpu_waits.h"
#include "analysis/diagnosis/thread_use.h"

#define MIN_WAITS 10
// Others' share of the CPU time that it wanted. A load generator on the same machine can take half.
#define MIN_TAKEN_PERCENT 40
#define HIGH_TAKEN_PERCENT 60
// The same time as a share of one CPU.
#define MIN_CPU_PERCENT 5
#define HIGH_CPU_PERCENT 20
#define NAMED_TAKERS 3
#define DISK_PERCENT 33 // Of its waits for a CPU.

static void add_takers(const struct trace *trace, const struct process_cpu_waits *waits, struct finding *finding)
{
	const struct trace_contents *contents = trace_contents(trace);
	uint64_t all_ns = 0;
	for (size_t i = 0; i < MAX_CPU_TAKERS; i++)
		all_ns += waits->takers[i].wait_ns;
	CLEANUP(result_free) struct result words = RESULT_EMPTY;
	struct result_value *list = result_put(&words.root, "takers", VALUE_LIST);
	for (size_t i = 0; i < NAMED_TAKERS && waits->takers[i].wait_ns > all_ns / 10; i++) {
		const struct cpu_taker *taker = &waits->takers[i];
		const char *name = taker->name; // A thread's.
		for (size_t j = 0; j < contents->process_count && !taker->has_several_pids; j++)
			if (contents->processes[j]->key ==
				    process_key(process_key_host(trace, waits->key), taker->pid) &&
			    *contents->processes[j]->name)
				name = contents->processes[j]->name;
		struct result_value share = VALUE_SHARE(taker->wait_ns, all_ns);
		if (!taker->pid)
			result_put(list, NULL, SENTENCE("programs outside the recorder's PID namespace ({})", share));
		else
			result_put(list, NULL,
				   SENTENCE("{} (pid {}{}, {})", VALUE_TEXT(name), VALUE_INTEGER(taker->pid),
					    VALUE_TEXT(taker->has_several_pids ? " and others" : ""), share));
	}
	if (list->item_count)
		finding_add_evidence(finding, SENTENCE("It lost the CPU to {}.", *list));
}

static void check_process(struct diagnosis *diagnosis, const struct process_cpu_waits *waits,
			  const struct process_use *process)
{
	const struct process_work *work = &process->work;
	uint64_t taken_ns = waits->wanted_ns - waits->own_ns;
	if (waits->stopped_ns) // Those are the quota's.
		taken_ns -= MIN(taken_ns, waits->long_wakeups_ns);
	uint64_t asked_ns = taken_ns + waits->cpu_ns;
	if (waits->ready_count < MIN_WAITS || !taken_ns || taken_ns < asked_ns / 100 * MIN_TAKEN_PERCENT ||
	    taken_ns < work->duration_ns / 100 * MIN_CPU_PERCENT)
		return;
	struct finding *finding =
		diagnosis_add(diagnosis, work->key, (double)taken_ns / waits->wanted_ns * waits->ready_ns,
			      SENTENCE("Other programs took {} of the CPU time that the process was ready to use.",
				       VALUE_SHARE(taken_ns, asked_ns)));
	finding->is_high = taken_ns >= asked_ns / 100 * HIGH_TAKEN_PERCENT &&
			   taken_ns >= work->duration_ns / 100 * HIGH_CPU_PERCENT;
	add_takers(diagnosis_scan(diagnosis)->trace, waits, finding);
	finding_add_evidence(finding, SENTENCE("Its threads ran for {}, and waited {} for a CPU.",
					       VALUE_TIME(waits->cpu_ns), VALUE_TIME(waits->ready_ns)));
	// Each of many small writes gives up the CPU, and the kernel's threads take it to serve the disk.
	if (waits->after_disk_ns >= waits->ready_ns / 100 * DISK_PERCENT) {
		finding->caused_by |= FINDING_BIT(FINDING_DISK);
		finding_add_evidence(finding, SENTENCE("{} of those waits came on waking from a wait for a disk.",
						       VALUE_SHARE(waits->after_disk_ns, waits->ready_ns)));
	}
	finding_set_next(finding, "report", "--metric", "off-cpu", NULL);
}

static void check(struct diagnosis *diagnosis, const struct question *const *inputs)
{
	if (!diagnosis_require(diagnosis, NEED_CPU))
		return;
	const struct cpu_waits *waits = inputs[0]->state;
	const struct thread_use *use = inputs[1]->state;
	const struct process_cpu_waits *process;
	MAP_FOR_EACH(process, &waits->processes)
		check_process(diagnosis, process, map_get(&use->processes, process->key));
}

const struct diagnosis_rule cpu_starved_rule = {
	FINDING_CPU_STARVED, { { .analysis = &cpu_waits_analysis }, { .analysis = &thread_use_analysis } }, check
};
