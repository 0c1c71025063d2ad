// CPU samples without BPF. perf_event copies a fixed window of the stack, and the frame-pointer chain does the rest.
#include "bpf/records.h"
#include "linux/perf_rings.h"
#include "linux/perf_sample.h"
#include "record/sources/source.h"

#define STACK_WINDOW (16 * 1024)
#define MIN_SAMPLES_PER_RING 16

struct perf_sampler {
	struct event_source source;
	const struct source_context *context;
	struct perf_rings *rings;
	uint32_t *sample_counts; // By CPU.
};

static void handle_record(void *context, const struct perf_record *record)
{
	struct perf_sampler *sampler = context;
	const struct source_context *recording = sampler->context;
	if (record->header.type == PERF_RECORD_THROTTLE)
		gaps_add(&recording->summary->gaps, &(struct gap){ .kind = GAP_SAMPLES_THROTTLED,
								   .from_ns = record->time_ns,
								   .until_ns = record->time_ns });
	if (record->header.type != PERF_RECORD_SAMPLE)
		return;
	struct perf_sample sample;
	if (!perf_sample_parse(record->body, false, recording->kernel->max_chain, &sample)) {
		pipeline_add_lost(recording->pipeline, SOURCE_CPU, LOST_IN_RECORDER, 1);
		return;
	}
	struct thread *thread = pipeline_thread(recording->pipeline, sample.pid, sample.tid, record->time_ns);
	if (thread && !IS_SPARE_SAMPLE(++sampler->sample_counts[record->cpu]))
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

static void destroy(struct event_source *base)
{
	perf_rings_destroy(((struct perf_sampler *)base)->rings);
	free(((struct perf_sampler *)base)->sample_counts);
	free(base);
}

int perf_sampler_create(const struct source_context *context, struct event_source **ret, struct error *err)
{
	const struct kernel_access *kernel = context->kernel;
	if (kernel->bpf || !kernel->has_perf || !(context->settings->kernel_sources & KERNEL_CPU_SAMPLES))
		return 0;
	struct perf_sampler *sampler = xmalloc(sizeof(*sampler));
	*sampler =
		(struct perf_sampler){ .source = { .start = start, .drain = drain, .stop = stop, .destroy = destroy },
				       .context = context,
				       .sample_counts = xcalloc(cpu_number_limit(), sizeof(uint32_t)) };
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
	return perf_rings_add(sampler->rings, &attr, "CPU samples", NULL, err);
}
