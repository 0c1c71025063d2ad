// CPU samples without BPF. perf_event copies a fixed window of the stack, and the frame-pointer chain does the rest.
#include <sys/ioctl.h>

#include "bpf/records.h"
#include "linux/perf_rings.h"
#include "linux/perf_sample.h"
#include "linux/softirq_code.h"
#include "record/sources/source.h"

#define STACK_WINDOW (16 * 1024)
#define MIN_SAMPLES_PER_RING 16

struct sampled_cpu {
	uint32_t sample_count;
	int idle_fd;	  // Borrowed from the rings.
	uint64_t idle_id; // 0 if it has no timer for the idle task.
};

struct perf_sampler {
	struct event_source source;
	const struct source_context *context;
	struct perf_rings *rings;
	struct sampled_cpu *cpus; // By number.
	bool has_idle_timers;
	uint64_t softirq_start, softirq_end;
};

static void handle_throttle(struct perf_sampler *sampler, const struct perf_record *record)
{
	const struct sampled_cpu *cpu = &sampler->cpus[record->cpu];
	struct cursor id = cursor_at(record->body, sizeof(uint64_t)); // Past the time.
	uint64_t period_ns = perf_attr_idle_clock(sampler->context->kernel->period_ns).sample_period;
	if (cursor_u64(&id) == cpu->idle_id)
		ioctl(cpu->idle_fd, PERF_EVENT_IOC_PERIOD, &period_ns);
	else
		gaps_add(&sampler->context->summary->gaps, &(struct gap){ .kind = GAP_SAMPLES_THROTTLED,
									  .from_ns = record->time_ns,
									  .until_ns = record->time_ns });
}

// NULL unless the sample is of the idle task, in a soft interrupt.
static struct thread *idle_thread(const struct perf_sampler *sampler, const struct perf_sample *sample,
				  uint64_t time_ns)
{
	struct cursor frames =
		cursor_over(sample->capture.kernel_frames, sample->capture.kernel_frame_count * sizeof(uint64_t));
	while (!sample->pid && frames.left) {
		uint64_t address = cursor_u64(&frames);
		if (address >= sampler->softirq_start && address < sampler->softirq_end)
			return process_thread(model_process(pipeline_model(sampler->context->pipeline), 0, time_ns), 0);
	}
	return NULL;
}

static void handle_record(void *context, const struct perf_record *record)
{
	struct perf_sampler *sampler = context;
	const struct source_context *recording = sampler->context;
	if (record->header.type == PERF_RECORD_THROTTLE)
		handle_throttle(sampler, record);
	if (record->header.type != PERF_RECORD_SAMPLE)
		return;
	struct perf_sample sample;
	if (!perf_sample_parse(record->body, false, recording->kernel->max_chain, &sample)) {
		pipeline_add_lost(recording->pipeline, SOURCE_CPU, LOST_IN_RECORDER, 1);
		return;
	}
	struct sampled_cpu *cpu = &sampler->cpus[record->cpu];
	struct thread *thread = sample.event_id == cpu->idle_id
					? idle_thread(sampler, &sample, record->time_ns)
					: pipeline_thread(recording->pipeline, sample.pid, sample.tid, record->time_ns);
	if (thread && !IS_SPARE_SAMPLE(++cpu->sample_count))
		pipeline_add(recording->pipeline, thread,
			     &(struct observation){ .time_ns = record->time_ns,
						    .kind = EVENT_CPU_SAMPLE,
						    .source = SOURCE_CPU,
						    .cpu = record->cpu,
						    .capture = &sample.capture });
}

static void drain(struct event_source *base, uint64_t until_ns)
{
	struct perf_sampler *sampler = (struct perf_sampler *)base;
	uint64_t lost = perf_rings_drain(sampler->rings, until_ns, handle_record, sampler);
	pipeline_add_lost(sampler->context->pipeline, SOURCE_CPU, LOST_IN_KERNEL, lost);
}

static int start(struct event_source *base, struct error *err)
{
	(void)err;
	perf_rings_enable(((struct perf_sampler *)base)->rings, true);
	return 0;
}

static void stop(struct event_source *base)
{
	struct perf_sampler *sampler = (struct perf_sampler *)base;
	perf_rings_enable(sampler->rings, false);
	source_check_last_loss(sampler->context, sampler->rings);
}

static void identify_idle_timers(struct perf_sampler *sampler)
{
	const struct perf_fds *timers = perf_rings_last_event(sampler->rings);
	for (size_t i = 0; i < timers->count; i++) {
		struct sampled_cpu *cpu = &sampler->cpus[timers->items[i].cpu];
		cpu->idle_fd = timers->items[i].fd;
		ioctl(cpu->idle_fd, PERF_EVENT_IOC_ID, &cpu->idle_id);
	}
}

static int restore_cpu(struct event_source *base, const struct perf_scope *scope, struct error *err)
{
	struct perf_sampler *sampler = (struct perf_sampler *)base;
	if (!cpu_list_has(sampler->context->kernel->sampled_scope.cpus, scope->cpus->items[0]))
		return 0;
	int rc = perf_rings_restore_cpu(sampler->rings, scope, err);
	if (sampler->has_idle_timers)
		identify_idle_timers(sampler);
	return rc;
}

static void destroy(struct event_source *base)
{
	perf_rings_destroy(((struct perf_sampler *)base)->rings);
	free(((struct perf_sampler *)base)->cpus);
	free(base);
}

static int add_idle_timers(struct perf_sampler *sampler, struct error *err)
{
	struct perf_event_attr attr = perf_attr_idle_clock(sampler->context->kernel->period_ns);
	perf_attr_add_stack(&attr, 0);
	attr.exclude_callchain_user = 1;
	int rc = perf_rings_add(sampler->rings, &attr, "CPU samples", err);
	sampler->has_idle_timers = true;
	identify_idle_timers(sampler);
	return rc;
}

int perf_sampler_create(const struct source_context *context, struct event_source **ret, struct error *err)
{
	const struct kernel_access *kernel = context->kernel;
	if (kernel->bpf || !kernel->has_perf || !(context->settings->kernel_sources & KERNEL_CPU_SAMPLES))
		return 0;
	struct perf_sampler *sampler = xmalloc(sizeof(*sampler));
	*sampler = (struct perf_sampler){ .source = { .start = start,
						      .drain = drain,
						      .restore_cpu = restore_cpu,
						      .stop = stop,
						      .destroy = destroy },
					  .context = context,
					  .cpus = xcalloc(cpu_number_limit(), sizeof(struct sampled_cpu)) };
	*ret = &sampler->source;
	context->summary->sampler = "perf";
	int rc = perf_rings_create(&kernel->sampled_scope, kernel->sample_ring_size, context->wake_fd, &sampler->rings,
				   err);
	if (rc < 0)
		return rc;

	size_t ring_size = perf_rings_size(sampler->rings);
	if (ring_size * 2 <= kernel->bpf_ring_size)
		gaps_add(&context->summary->gaps, &(struct gap){ .kind = GAP_SAMPLE_RINGS_SHRUNK, .bytes = ring_size });
	struct perf_event_attr attr = perf_attr_cpu_clock(kernel->period_ns);
	perf_attr_add_stack(&attr, MIN(STACK_WINDOW, ring_size / MIN_SAMPLES_PER_RING));
	rc = perf_rings_add(sampler->rings, &attr, "CPU samples", err);
	if (rc < 0 || !kernel->samples_idle || !softirq_code_find(&sampler->softirq_start, &sampler->softirq_end))
		return rc;
	return add_idle_timers(sampler, err);
}
