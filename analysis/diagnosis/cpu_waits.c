#include "analysis/diagnosis/cpu_waits.h"

#include "base/time_units.h"
#include "trace/metric.h"

#define RECENT_SAMPLES 512
#define RECENT_SPANS 16
#define MAX_CPUS 1024
#define ALL_CPUS MAX_CPUS
#define SAME_STOP_NS (20 * NS_PER_MS) // Threads do not all get a CPU at once when a period begins.
#define LONG_WAKEUP_NS (10 * NS_PER_MS)

// What a thread's last Wait event said beyond its sample.
struct described_wait {
	uint32_t cpu, other_pid;
	const char *other_name;
};

// The last samples of one CPU, as a ring.
struct recent_samples {
	size_t count;
	struct recent_sample {
		uint64_t time_ns, weight;
		uint64_t key;
	} items[RECENT_SAMPLES];
};

// The last parts of a union of intervals, in order.
struct recent_spans {
	size_t count;
	struct recent_span {
		uint64_t start_ns, end_ns;
	} items[RECENT_SPANS];
};

static struct process_cpu_waits *process_of(struct cpu_waits *waits, const struct trace_thread *thread)
{
	struct process_cpu_waits *process = map_find_or_add(&waits->processes, thread->process->key, sizeof(*process));
	process->key = thread->process->key;
	return process;
}

static uint64_t cpu_key(const struct trace_thread *thread, uint32_t cpu)
{
	return (uint64_t)thread->process->host->index * MAX_CPUS + cpu % MAX_CPUS;
}

// Intervals come in the order of their ends. Returns how much this one adds to the union.
static uint64_t spans_add(struct recent_spans *spans, struct recent_span added)
{
	uint64_t known_ns = 0;
	for (; spans->count && spans->items[spans->count - 1].end_ns >= added.start_ns; spans->count--) {
		struct recent_span last = spans->items[spans->count - 1];
		known_ns += last.end_ns - last.start_ns;
		added = (struct recent_span){ MIN(added.start_ns, last.start_ns), MAX(added.end_ns, last.end_ns) };
	}
	if (spans->count == RECENT_SPANS)
		memmove(spans->items, spans->items + 1, --spans->count * sizeof(*spans->items));
	spans->items[spans->count++] = added;
	return added.end_ns - added.start_ns - known_ns;
}

// The weight of the process's samples within the interval that no earlier one has claimed.
static uint64_t claim_samples(struct recent_samples *samples, uint64_t key, struct recent_span span)
{
	uint64_t weight = 0;
	for (size_t age = 1; samples && age <= MIN(samples->count, RECENT_SAMPLES); age++) {
		struct recent_sample *sample = &samples->items[(samples->count - age) % RECENT_SAMPLES];
		if (sample->time_ns < span.start_ns)
			break;
		if (sample->key == key && sample->time_ns <= span.end_ns) {
			weight += sample->weight;
			sample->weight = 0;
		}
	}
	return weight;
}

// With no room left, the least taker gives way.
static void add_taker(struct process_cpu_waits *process, const struct described_wait *wait, uint64_t wait_ns)
{
	struct cpu_taker *taker = process->takers;
	for (size_t i = 0; i < MAX_CPU_TAKERS && taker->name != wait->other_name; i++)
		if (process->takers[i].name == wait->other_name || process->takers[i].wait_ns < taker->wait_ns)
			taker = &process->takers[i];
	if (taker->name != wait->other_name)
		*taker = (struct cpu_taker){ wait->other_name, .pid = wait->other_pid };
	taker->has_several_pids |= taker->pid != wait->other_pid;
	taker->wait_ns += wait_ns;
}

static void add_cpu(void *state, const struct trace_sample *sample)
{
	struct cpu_waits *waits = state;
	struct recent_samples *samples = map_find_or_add(
		&waits->samples_by_cpu, cpu_key(sample->thread, sample->event->raw->cpu), sizeof(*samples));
	samples->items[samples->count++ % RECENT_SAMPLES] =
		(struct recent_sample){ sample->time_ns, sample->weight, sample->thread->process->key };
	process_of(waits, sample->thread)->cpu_ns += sample->weight;
}

static int describe_wait(void *state, const struct trace_event *event)
{
	struct cpu_waits *waits = state;
	struct described_wait *wait = &waits->described[event->thread->index];
	*wait = (struct described_wait){ event->raw->cpu % MAX_CPUS,
					 .other_pid = trace_event_number(event, "OtherPid") };
	if (wait->other_pid != event->thread->process->pid)
		wait->other_name = trace_event_text(waits->scan->trace, event, "OtherName");
	return 0;
}

static void add_wait(void *state, const struct trace_sample *sample)
{
	struct cpu_waits *waits = state;
	const char *kind = sample->label ?: "";
	bool is_throttled = strcmp(kind, "throttled") == 0, is_preempted = strcmp(kind, "preempted") == 0;
	uint64_t ready_ns = is_throttled || is_preempted ? sample->weight : sample->runnable_ns;
	if (!ready_ns)
		return;
	struct process_cpu_waits *process = process_of(waits, sample->thread);
	const struct described_wait *wait = &waits->described[sample->thread->index];
	// A sampled wait stands for several.
	double factor = sample->weight > sample->length_ns ? (double)sample->weight / MAX(sample->length_ns, 1) : 1;
	uint64_t length_ns = ready_ns / factor;
	struct recent_span span = { sample->time_ns - MIN(length_ns, sample->time_ns), sample->time_ns };
	struct recent_spans *spans =
		map_find_or_add(&process->spans, is_throttled ? ALL_CPUS : wait->cpu, sizeof(*spans));
	if (is_throttled) {
		process->stop_count += !process->stop_count || span.end_ns > process->last_stop_ns + SAME_STOP_NS;
		process->stopped_ns += factor * spans_add(spans, span);
		process->throttled_ns += ready_ns;
		process->longest_stop_ns = MAX(process->longest_stop_ns, length_ns);
		process->first_stop_ns = process->first_stop_ns ?: span.start_ns;
		process->last_stop_ns = span.end_ns;
		return;
	}
	process->ready_ns += ready_ns;
	process->ready_count++;
	process->after_disk_ns += sample->purpose == PURPOSE_DISK ? ready_ns : 0;
	process->wanted_ns += factor * spans_add(spans, span);
	process->own_ns += factor * claim_samples(map_get(&waits->samples_by_cpu, cpu_key(sample->thread, wait->cpu)),
						  process->key, span);
	if (!is_preempted && length_ns >= LONG_WAKEUP_NS)
		process->long_wakeups_ns += ready_ns;
	if (is_preempted && wait->other_name)
		add_taker(process, wait, ready_ns);
}

static int begin(void *state, struct trace_scan *scan, struct error *err)
{
	(void)err;
	struct cpu_waits *waits = state;
	waits->scan = scan;
	waits->described = xcalloc(trace_contents(scan->trace)->thread_count + 1, sizeof(*waits->described));
	if (trace_has_role(scan->trace, ROLE_CPU_SAMPLE))
		metric_listen(scan, &(struct metric){ METRIC_CPU, .detail = STACK_OF_LINES, .of_all_threads = true },
			      add_cpu, waits);
	trace_scan_add(scan, (struct trace_listener){ describe_wait, waits, .roles = ROLE_BIT(ROLE_WAIT),
						      .takes_all_times = true, .takes_file_order = true });
	metric_listen(scan, &(struct metric){ METRIC_OFF_CPU, .detail = STACK_OF_LINES }, add_wait, waits);
	return 0;
}

static int compare_takers(const void *left, const void *right)
{
	const struct cpu_taker *a = left, *b = right;
	return (a->wait_ns < b->wait_ns) - (a->wait_ns > b->wait_ns);
}

static int finish(void *state, const struct trace_scan *scan, struct result *result, struct error *err)
{
	(void)scan, (void)result, (void)err;
	struct process_cpu_waits *process;
	MAP_FOR_EACH(process, &((struct cpu_waits *)state)->processes) {
		process->own_ns = MIN(process->own_ns, process->wanted_ns);
		// Sampled waits hide their overlaps, which makes both too large by the same factor.
		if (process->own_ns > process->cpu_ns) {
			process->wanted_ns *= (double)process->cpu_ns / process->own_ns;
			process->own_ns = MIN(process->cpu_ns, process->wanted_ns);
		}
		qsort(process->takers, MAX_CPU_TAKERS, sizeof(*process->takers), compare_takers);
	}
	return 0;
}

static void release(void *state)
{
	struct cpu_waits *waits = state;
	struct process_cpu_waits *process;
	MAP_FOR_EACH(process, &waits->processes)
		map_free_with_values(&process->spans);
	map_free_with_values(&waits->processes);
	map_free_with_values(&waits->samples_by_cpu);
	free(waits->described);
}

const struct analysis cpu_waits_analysis = {
	.name = "cpu-waits",
	.needs = NEED_WAITS,
	.state_size = sizeof(struct cpu_waits),
	.begin = begin,
	.finish = finish,
	.release = release,
};
