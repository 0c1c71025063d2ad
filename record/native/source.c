// BPF follows a block from malloc by its address. A mapping can be given back in parts, or together with others, so
// those are followed here.
#include "record/native/source.h"

#include "events/native_blocks.h"
#include "linux/bpf_captures.h"
#include "linux/clock.h"
#include "record/command/launch.h"
#include "record/native/allocator_probes.h"

struct sampled_mapping {
	struct range range;
	uint64_t id;
};

struct native_source {
	struct event_source source;
	const struct source_context *context;
	struct allocator_probes probes;
	const struct event_type *alloc_type, *free_type;
	struct buffer payload;
	uint64_t overflow_count; // Since the last round.
	uint64_t drained_ns;
	uint64_t suspended_ns; // If not 0, the probes have been out since then.
	bool has_stopped;
};

static void add_event(struct native_source *source, const struct bpf_record_header *header,
		      const struct event_type *type, const struct capture *capture)
{
	struct pipeline *pipeline = source->context->pipeline;
	struct thread *thread = pipeline_thread(pipeline, header->pid, header->tid, header->time_ns);
	if (thread)
		pipeline_add(pipeline, thread,
			     &(struct observation){ .time_ns = header->time_ns,
						    .kind = EVENT_DATA,
						    .source = SOURCE_KERNEL_EVENTS,
						    .cpu = header->cpu,
						    .type = type,
						    .payload = source->payload.data,
						    .payload_size = source->payload.size,
						    .capture = capture });
	source->payload.size = 0;
}

static void add_free(struct native_source *source, const struct bpf_record_header *header, uint64_t id, uint64_t size)
{
	native_free_event_put(&source->payload, &(struct native_free_event){ id, size });
	add_event(source, header, source->free_type, NULL);
}

static void keep_part(struct native_source *source, const struct bpf_record_header *header, struct ranges *mappings,
		      struct sampled_mapping part)
{
	if (part.range.start >= part.range.end)
		return;
	if (!bpf_native_count_mappings(source->probes.native, 0)) {
		source->overflow_count++;
		add_free(source, header, part.id, part.range.end - part.range.start);
		return;
	}
	bpf_native_count_mappings(source->probes.native, 1);
	ranges_add(mappings, xmemdup(&part, sizeof(part)));
}

static void change_mappings(struct native_source *source, const struct native_change_record *record)
{
	const struct bpf_record_header *header = &record->header;
	if (header->type == RECORD_NATIVE_MAPPED)
		bpf_native_count_mappings(source->probes.native, -1); // keep_part counts it.
	struct probed_process *probed = map_get(&source->probes.by_pid, header->pid);
	uint64_t start = record->address, end = ALIGN_UP(start + record->size, (uint64_t)getpagesize());
	if (!probed || start >= end)
		return;
	for (struct sampled_mapping *old; (old = ranges_take(&probed->mappings, start, end)); free(old)) {
		bpf_native_count_mappings(source->probes.native, -1);
		add_free(source, header, old->id, MIN(old->range.end, end) - MAX(old->range.start, start));
		keep_part(source, header, &probed->mappings,
			  (struct sampled_mapping){ { old->range.start, start }, old->id });
		keep_part(source, header, &probed->mappings,
			  (struct sampled_mapping){ { end, old->range.end }, old->id });
	}
	if (header->type == RECORD_NATIVE_MAPPED)
		keep_part(source, header, &probed->mappings,
			  (struct sampled_mapping){ { start, start + record->size }, record->id });
}

static void handle_record(void *context, const struct bpf_record_header *header)
{
	struct native_source *source = context;
	const struct native_change_record *change = (const struct native_change_record *)header;
	if (header->type == RECORD_NATIVE_FREED) {
		add_free(source, header, change->id, change->size);
	} else if (header->type != RECORD_NATIVE_BLOCK) {
		change_mappings(source, change);
	} else {
		const struct native_block_record *block = (const struct native_block_record *)header;
		struct capture capture;
		capture_from_record(&block->capture, block + 1, &capture);
		capture.is_at_entry = true;
		native_alloc_event_put(
			&source->payload,
			&(struct native_alloc_event){ block->id, block->size, block->weight,
						      .is_mapping = NATIVE_IS_FOR_MAPPINGS(block->function) });
		add_event(source, header, source->alloc_type, &capture);
	}
}

static void forget_block(void *context, const struct native_block *block)
{
	struct native_source *source = context;
	if (map_get(&source->probes.by_pid, block->pid))
		add_free(source,
			 &(struct bpf_record_header){
				 .pid = block->pid, .tid = block->pid, .time_ns = source->suspended_ns },
			 block->id, block->size);
}

// Any block may have been freed unseen, so all end where the probes were taken out.
static void end_suspension(struct native_source *source)
{
	bpf_native_keep_only(source->probes.native, &(struct map){ 0 }, forget_block, source);
	struct probed_process *probed;
	MAP_FOR_EACH(probed, &source->probes.by_pid) {
		for (struct sampled_mapping *old; (old = ranges_take(&probed->mappings, 0, UINT64_MAX)); free(old)) {
			bpf_native_count_mappings(source->probes.native, -1);
			forget_block(source, &(struct native_block){ old->id, old->range.end - old->range.start,
								     probed->process->pid });
		}
	}
	gaps_add(&source->context->summary->gaps,
		 &(struct gap){ GAP_NATIVE_BLOCKS_FORGOTTEN, .from_ns = source->suspended_ns,
				.until_ns = clock_now_ns() });
	source->suspended_ns = 0;
	bpf_native_enable(source->probes.native, !source->has_stopped);
}

static void drain(struct event_source *base, uint64_t until_ns)
{
	struct native_source *source = (struct native_source *)base;
	const struct source_context *context = source->context;
	struct native_losses lost = bpf_native_drain(source->probes.native, until_ns, handle_record, source);
	bpf_native_set_backlog(source->probes.native, pipeline_backlog(context->pipeline));
	lost.in_table += source->overflow_count;
	source->overflow_count = 0;
	pipeline_add_lost(context->pipeline, SOURCE_KERNEL_EVENTS, LOST_IN_KERNEL, lost.in_rings + lost.in_table);
	if (lost.in_table)
		gaps_add(&context->summary->gaps, &(struct gap){ GAP_NATIVE_TABLE_FULL, .count = NATIVE_TABLE_SIZE,
								 .from_ns = source->drained_ns, .until_ns = until_ns });
	if (lost.was_coarse)
		gaps_add(&context->summary->gaps, &(struct gap){ GAP_NATIVE_SAMPLES_COARSE,
								 .from_ns = source->drained_ns, .until_ns = until_ns });
	source->drained_ns = until_ns;
	if (source->suspended_ns && source->suspended_ns <= until_ns)
		end_suspension(source);
	if (!source->has_stopped && !source->suspended_ns)
		allocator_probes_update(&source->probes);
}

static int start(struct event_source *base, struct error *err)
{
	(void)err;
	struct native_source *source = (struct native_source *)base;
	const struct source_context *context = source->context;
	struct model *model = source->probes.model;
	bpf_native_enable(source->probes.native, true);
	struct command_launch launch = { .settings = &context->settings->targets.command };
	if (launch.settings->argv && launch_find_program(&launch, &(struct error){ 0 }) == 0)
		allocator_probes_add_launcher(&source->probes,
					      model_process(model, context->targets->pids[0], model->now_ns),
					      launch.program);
	free(launch.program);
	return 0;
}

static bool is_ready(struct event_source *base)
{
	return allocator_probes_are_set(&((struct native_source *)base)->probes, false);
}

// The probes come back once the records from before have been read.
static void suspend(struct event_source *base, bool is_suspended)
{
	struct native_source *source = (struct native_source *)base;
	if (!is_suspended || source->has_stopped || source->suspended_ns)
		return;
	bpf_native_enable(source->probes.native, false);
	allocator_probes_detach(&source->probes);
	source->suspended_ns = clock_now_ns();
}

static void stop(struct event_source *base)
{
	struct native_source *source = (struct native_source *)base;
	bpf_native_enable(source->probes.native, false);
	source->has_stopped = true;
}

// A job that is still placing probes brings the notes on its process.
static bool has_stopped(struct event_source *base)
{
	return allocator_probes_are_set(&((struct native_source *)base)->probes, true);
}

static int restore_cpu(struct event_source *base, const struct perf_scope *scope, struct error *err)
{
	return bpf_native_add_cpu(((struct native_source *)base)->probes.native, scope->cpus->items[0], err);
}

static void destroy(struct event_source *base)
{
	struct native_source *source = (struct native_source *)base;
	allocator_probes_free(&source->probes);
	bpf_native_destroy(source->probes.native);
	buffer_free(&source->payload);
	free(source);
}

// What would leave the recording without its point ends it at once.
static int check(const struct source_context *context, struct error *err)
{
	const struct targets *targets = context->targets;
	if (targets->machine && !targets->named_count && !targets->rules->name) {
		error_say(err, ERROR_INPUT, -EINVAL,
			  "--profile native-leaks slows every call of malloc, so it does not take the whole machine");
		error_advise(err, "Name a target with --pid, --name, --container, --pod, --cgroup or -- COMMAND.");
		return -EINVAL;
	}
	if (!context->kernel->bpf) {
		error_say(err, ERROR_MACHINE, -ENOTSUP,
			  "--profile native-leaks needs BPF, which this recording cannot use");
		error_advise(err, "Run with sudo and without --sampler perf. rec-trace probe tells what is missing.");
		return -ENOTSUP;
	}
	for (size_t i = 0; i < targets->named_count; i++)
		if (uprobes_check_returns(targets->pids[i], err) == -ENOTSUP)
			return -ENOTSUP;
	return 0;
}

int native_source_create(const struct source_context *context, struct event_source **ret, struct error *err)
{
	if (!(context->settings->kernel_sources & KERNEL_NATIVE_BLOCKS))
		return 0;
	struct bpf_native_settings settings = { .programs = context->kernel->bpf,
						.cpus = &context->kernel->online,
						.ring_size = context->kernel->native_ring_size,
						.table_size = NATIVE_TABLE_SIZE,
						.as_sessions = uprobes_have_sessions(),
						.wake_fd = context->wake_fd };
	struct bpf_native *native;
	int rc;
	if ((rc = check(context, err)) < 0 || (rc = bpf_native_create(&settings, &native, err)) < 0)
		return rc;
	struct native_source *source = xmalloc(sizeof(*source));
	*source = (struct native_source){
		.source = { .start = start,
			    .is_ready = is_ready,
			    .drain = drain,
			    .restore_cpu = restore_cpu,
			    .stop = stop,
			    .has_stopped = has_stopped,
			    .destroy = destroy,
			    .suspend = suspend },
		.context = context,
		.probes = { native, pipeline_model(context->pipeline), .only_named = context->targets->machine },
		.alloc_type = event_types_add(context->types, &own_native_alloc),
		.free_type = event_types_add(context->types, &own_native_free),
	};
	*ret = &source->source;
	return 0;
}
