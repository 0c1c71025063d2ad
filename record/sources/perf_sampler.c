// CPU samples without BPF. perf_event copies a fixed window of the stack, and the frame-pointer chain does the rest.
#include "linux/perf_rings.h"
#include "linux/perf_sample.h"
#include "record/sources/source.h"

#define STACK_WINDOW (16 * 1024)
#define MIN_SAMPLES_PER_RING 16

struct perf_sampler {
	struct event_source source;
	const struct source_context *context;
	struct perf_rings *rings;
};

static void handle_record(void *context, const struct perf_record *record)
{
	const struct source_context *recording = ((struct perf_sampler *)context)->context;
	struct perf_sample sample;
	if (record->header.type != PERF_RECORD_SAMPLE ||
	    !perf_sample_parse(record->body, false, recording->kernel->max_chain, &sample))
		return;
	struct thread *thread = pipeline_thread(recording->pipeline, sample.pid, sample.tid, record->time_ns);
	if (thread)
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
	perf_rings_enable(((struct perf_sampler *)base)->rings, false);
}

static void destroy(struct event_source *base)
{
	perf_rings_destroy(((struct perf_sampler *)base)->rings);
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
				       .context = context };
	*ret = &sampler->source;
	context->summary->sampler = "perf";
	int rc = perf_rings_create(&kernel->sampled_scope, kernel->sample_ring_size, context->wake_fd, &sampler->rings,
				   err);
	if (rc < 0)
		return rc;

	size_t ring_size = perf_rings_size(sampler->rings);
	if (ring_size * 2 <= kernel->bpf_ring_size)
		gaps_add(&context->summary->gaps, &(struct gap){ .kind = GAP_SAMPLE_RINGS_SHRUNK, .bytes = ring_size });
	struct perf_event_attr attr = perf_attr_cpu_clock(context->settings->period_ns);
	perf_attr_add_stack(&attr, MIN(STACK_WINDOW, ring_size / MIN_SAMPLES_PER_RING));
	return perf_rings_add(sampler->rings, &attr, "CPU samples", NULL, err);
}
