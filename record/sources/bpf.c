// The records of the BPF programs.
#include "linux/bpf_captures.h"
#include "record/sources/source.h"

// A hypervisor that takes the CPU away just as the program ends looks like a skip too. That is rare, so skips count
// only once they are this many, and would change the CPU times by a percent.
#define MIN_SKIP_COUNT 8
#define SAMPLES_PER_NOTABLE_SKIP 100

struct bpf_source {
	struct event_source source;
	struct pipeline *pipeline;
	struct gaps *gaps;
	struct bpf_programs *programs;
	uint64_t period_ns, drained_ns;
	uint64_t sample_count;
	struct timer_losses counted;
	struct told_count skipped;
};

static void handle_sample(struct bpf_source *source, const struct sample_record *record)
{
	const struct bpf_record_header *header = &record->capture.header;
	source->sample_count++;
	struct thread *thread =
		header->pid ? pipeline_thread(source->pipeline, header->pid, header->tid, header->time_ns)
			    : process_thread(model_process(pipeline_model(source->pipeline), 0, header->time_ns), 0);
	if (!thread)
		return;
	struct capture capture;
	capture_from_record(&record->capture, record + 1, &capture);
	capture.thread_pointer = record->thread_pointer;
	pipeline_add(source->pipeline, thread,
		     &(struct observation){ .time_ns = header->time_ns,
					    .kind = EVENT_CPU_SAMPLE,
					    .source = SOURCE_CPU,
					    .cpu = header->cpu,
					    .capture = &capture });
	if (record->thread_pointer)
		bpf_programs_set_thread_data_size(source->programs, record->program_key,
						  thread->process->thread_data.size);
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
		handle_sample(context, (const struct sample_record *)header);
	else
		handle_task_record(context, (const struct task_record *)header);
}

static void count_timer_losses(struct bpf_source *source, uint64_t now_ns)
{
	struct timer_losses total = bpf_programs_timer_losses(source->programs), *counted = &source->counted;
	if (total.throttle_count != counted->throttle_count)
		gaps_add(source->gaps, &(struct gap){ .kind = GAP_SAMPLES_THROTTLED,
						      .from_ns = source->drained_ns,
						      .until_ns = now_ns });
	uint64_t lost = total.throttled_ns / source->period_ns - counted->throttled_ns / source->period_ns;
	if (total.skipped_samples != counted->skipped_samples && total.skip_count >= MIN_SKIP_COUNT &&
	    total.skipped_samples >= source->sample_count / SAMPLES_PER_NOTABLE_SKIP) {
		gaps_add(source->gaps, &(struct gap){ .kind = GAP_SAMPLES_SKIPPED });
		lost += total.skipped_samples - counted->skipped_samples;
	} else {
		total.skipped_samples = counted->skipped_samples;
	}
	pipeline_add_lost(source->pipeline, SOURCE_CPU, LOST_IN_KERNEL, lost);
	*counted = total;
}

static void drain(struct event_source *base, uint64_t until_ns)
{
	struct bpf_source *source = (struct bpf_source *)base;
	struct bpf_losses lost = bpf_programs_drain(source->programs, until_ns, handle_record, source);
	pipeline_add_lost(source->pipeline, SOURCE_CPU, LOST_IN_KERNEL, lost.samples);
	pipeline_add_lost(source->pipeline, SOURCE_PROCESSES, LOST_IN_KERNEL, lost.task_records);
	count_timer_losses(source, until_ns);
	source->drained_ns = until_ns;
}

static int start(struct event_source *base, struct error *err)
{
	(void)err;
	bpf_programs_enable(((struct bpf_source *)base)->programs, true);
	return 0;
}

static void stop(struct event_source *base)
{
	struct bpf_source *source = (struct bpf_source *)base;
	bpf_programs_enable(source->programs, false);
}

static void add_gaps(struct event_source *base, uint64_t until_ns)
{
	struct bpf_source *source = (struct bpf_source *)base;
	gaps_add_growth(source->gaps, GAP_BPF_PROGRAMS_SKIPPED, &source->skipped,
			bpf_programs_count_skipped(source->programs), until_ns);
}

static int restore_cpu(struct event_source *base, const struct perf_scope *scope, struct error *err)
{
	struct bpf_source *source = (struct bpf_source *)base;
	return bpf_programs_restore_cpu(source->programs, scope->cpus->items[0], err);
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
	*source = (struct bpf_source){ .source = { .start = start,
						   .drain = drain,
						   .restore_cpu = restore_cpu,
						   .add_gaps = add_gaps,
						   .stop = stop,
						   .destroy = destroy },
				       .pipeline = context->pipeline,
				       .gaps = &context->summary->gaps,
				       .period_ns = context->kernel->period_ns,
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
