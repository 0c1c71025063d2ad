// The records of the BPF programs.
#include "linux/bpf_captures.h"
#include "record/sources/source.h"

struct bpf_source {
	struct event_source source;
	struct pipeline *pipeline;
	struct bpf_programs *programs;
};

static void handle_sample(struct bpf_source *source, const struct capture_record *record)
{
	const struct bpf_record_header *header = &record->header;
	struct thread *thread = pipeline_thread(source->pipeline, header->pid, header->tid, header->time_ns);
	if (!thread)
		return;
	struct capture capture;
	capture_from_record(record, record + 1, &capture);
	pipeline_add(source->pipeline, thread,
		     &(struct observation){ .time_ns = header->time_ns,
					    .kind = EVENT_CPU_SAMPLE,
					    .source = SOURCE_CPU,
					    .cpu = header->cpu,
					    .capture = &capture });
}

static void handle_task_record(struct bpf_source *source, const struct task_record *record)
{
	const struct bpf_record_header *header = &record->header;
	struct model *model = pipeline_model(source->pipeline);
	if (header->type == RECORD_PROCESS_EXIT)
		model_end(model, header->pid, record->value, header->time_ns);
	else if (header->type == RECORD_NESTED_TASK && header->tid)
		threads_add_inner_tid(&model_process(model, header->pid, header->time_ns)->threads, record->value,
				      header->tid);
}

static void handle_record(void *context, const struct bpf_record_header *header)
{
	if (header->type == RECORD_SAMPLE)
		handle_sample(context, (const struct capture_record *)header);
	else
		handle_task_record(context, (const struct task_record *)header);
}

static void drain(struct event_source *base, uint64_t until_ns)
{
	struct bpf_source *source = (struct bpf_source *)base;
	uint64_t lost = bpf_programs_drain(source->programs, until_ns, handle_record, source);
	pipeline_add_lost(source->pipeline, SOURCE_CPU, LOST_IN_KERNEL, lost);
}

static int start(struct event_source *base, struct error *err)
{
	(void)err;
	bpf_programs_enable(((struct bpf_source *)base)->programs, true);
	return 0;
}

static void stop(struct event_source *base)
{
	bpf_programs_enable(((struct bpf_source *)base)->programs, false);
}

static void destroy(struct event_source *base)
{
	free(base);
}

int bpf_source_create(const struct source_context *context, struct event_source **ret, struct error *err)
{
	(void)err;
	if (!context->kernel->bpf)
		return 0;
	struct bpf_source *source = xmalloc(sizeof(*source));
	*source = (struct bpf_source){ .source = { .start = start, .drain = drain, .stop = stop, .destroy = destroy },
				       .pipeline = context->pipeline,
				       .programs = context->kernel->bpf };
	const struct targets *targets = context->targets;
	for (size_t i = 0; i < targets->count; i++)
		bpf_programs_add_target(source->programs, targets->pids[i],
					targets_follow_children(targets, targets->pids[i]));
	if (context->settings->kernel_sources & KERNEL_CPU_SAMPLES)
		context->summary->sampler = "bpf";
	*ret = &source->source;
	return 0;
}
