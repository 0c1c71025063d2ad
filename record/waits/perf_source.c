// Waits without BPF. perf_event copies a window of the stack at every switch-out, and the recorder drops the copies of
// short waits. A user who may not see the kernel gets only the times, and stacks through /proc.
#include "linux/clock.h"
#include "linux/perf_sample.h"
#include "record/waits/sched_tracepoints.h"
#include "record/waits/sources.h"

#define STACK_WINDOW (16 * 1024)
#define MIN_STACKS_PER_RING 32

struct perf_wait_source {
	struct event_source source;
	const struct source_context *context;
	struct switch_log *log; // NULL once all is reported.
	// Stacks have rings of their own, so that a flood of them costs no wait its times.
	struct perf_rings *switch_rings, *stack_rings, *tracepoint_rings;
	struct sched_tracepoints tracepoints;
	uint64_t end_ns;
};

static void handle_switch(void *context, const struct perf_record *record)
{
	struct cursor body = record->body;
	struct switch_record parsed = {
		.time_ns = record->time_ns,
		.type = record->header.misc & PERF_RECORD_MISC_SWITCH_OUT ? SWITCH_OUT : SWITCH_IN,
		.kind = record->header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? WAIT_PREEMPTED : WAIT_SLEEPING,
		.cpu = record->cpu,
	};
	if (record->header.type == PERF_RECORD_SWITCH_CPU_WIDE) {
		parsed.other.pid = cursor_u32(&body);
		parsed.other.tid = cursor_u32(&body);
	} else if (record->header.type != PERF_RECORD_SWITCH) {
		return;
	}
	parsed.pid = cursor_u32(&body);
	parsed.tid = cursor_u32(&body);
	if (!body.overrun)
		switch_log_add(((struct perf_wait_source *)context)->log, &parsed);
}

static void handle_stack(void *context, const struct perf_record *record)
{
	struct perf_wait_source *source = context;
	struct perf_sample sample;
	if (record->header.type == PERF_RECORD_SAMPLE &&
	    perf_sample_parse(record->body, false, source->context->kernel->max_chain, &sample))
		switch_log_add(source->log, &(struct switch_record){ .time_ns = record->time_ns,
								     .type = SWITCH_STACK,
								     .pid = sample.pid,
								     .tid = sample.tid,
								     .capture = &sample.capture });
}

static void handle_tracepoint(void *context, const struct perf_record *record)
{
	struct perf_wait_source *source = context;
	struct switch_record parsed;
	if (sched_tracepoints_parse(&source->tracepoints, record, &parsed))
		switch_log_add(source->log, &parsed);
}

static void drain(struct event_source *base, uint64_t until_ns)
{
	struct perf_wait_source *source = (struct perf_wait_source *)base;
	if (!source->log)
		return;
	uint64_t lost = perf_rings_drain(source->switch_rings, until_ns, handle_switch, source);
	pipeline_add_lost(source->context->pipeline, SOURCE_WAITS, LOST_IN_KERNEL, lost);
	if (source->stack_rings)
		lost += perf_rings_drain(source->stack_rings, until_ns, handle_stack, source);
	if (source->tracepoint_rings)
		lost += perf_rings_drain(source->tracepoint_rings, until_ns, handle_tracepoint, source);
	if (lost)
		gaps_add(&source->context->summary->gaps, &(struct gap){ .kind = GAP_WAIT_RINGS_OVERFLOWED });
	switch_log_apply(source->log, until_ns);

	if (source->end_ns &&
	    (!switch_log_is_reading(source->log) || until_ns > source->end_ns + STACK_READ_TIMEOUT_NS)) {
		switch_log_finish(source->log);
		switch_log_destroy(TAKE(source->log));
	}
}

static void enable_details(struct perf_wait_source *source, bool enabled)
{
	if (source->stack_rings)
		perf_rings_enable(source->stack_rings, enabled);
	if (source->tracepoint_rings) {
		perf_rings_enable(source->tracepoint_rings, enabled);
		sched_tracepoints_check(&source->tracepoints, &source->context->summary->gaps);
	}
}

static int start(struct event_source *base, struct error *err)
{
	(void)err;
	struct perf_wait_source *source = (struct perf_wait_source *)base;
	perf_rings_enable(source->switch_rings, true);
	enable_details(source, true);
	switch_log_start(source->log, clock_now_ns());
	return 0;
}

// The switch records stay enabled: they tell whether a thread ran while its stack was being read.
static void stop(struct event_source *base)
{
	struct perf_wait_source *source = (struct perf_wait_source *)base;
	source->end_ns = clock_now_ns();
	switch_log_end(source->log, source->end_ns);
	enable_details(source, false);
	perf_rings_read_final_lost(source->switch_rings);
	source_check_last_loss(source->context, source->switch_rings);
}

static bool has_stopped(struct event_source *base)
{
	return !((struct perf_wait_source *)base)->log;
}

static int restore_cpu(struct event_source *base, const struct perf_scope *scope, struct error *err)
{
	struct perf_wait_source *source = (struct perf_wait_source *)base;
	struct perf_rings *all[] = { source->switch_rings, source->stack_rings, source->tracepoint_rings };
	int rc = 0;
	for (size_t i = 0; rc == 0 && i < ARRAY_SIZE(all); i++)
		rc = all[i] ? perf_rings_restore_cpu(all[i], scope, err) : 0;
	return rc;
}

static void destroy(struct event_source *base)
{
	struct perf_wait_source *source = (struct perf_wait_source *)base;
	perf_rings_destroy(source->switch_rings);
	perf_rings_destroy(source->stack_rings);
	perf_rings_destroy(source->tracepoint_rings);
	switch_log_destroy(source->log);
	free(source);
}

// Creates rings that take 1/divisor of the memory for waits.
static int create_rings(const struct source_context *context, size_t divisor, struct perf_rings **ret,
			struct error *err)
{
	const struct kernel_access *kernel = context->kernel;
	return perf_rings_create(&kernel->scope, kernel->perf_wait_rings_size / divisor, context->wake_fd, ret, err);
}

static int open_switches(struct perf_wait_source *source, struct error *err)
{
	struct perf_event_attr attr = perf_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	attr.context_switch = 1;
	int rc = create_rings(source->context, source->context->kernel->scope.user_only ? 1 : 8, &source->switch_rings,
			      err);
	return rc < 0 ? rc : perf_rings_add(source->switch_rings, &attr, "context switches", err);
}

static int open_stacks(struct perf_wait_source *source, struct error *err)
{
	int rc = create_rings(source->context, 2, &source->stack_rings, err);
	if (rc < 0)
		return rc;
	struct perf_event_attr attr = perf_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
	attr.sample_period = 1;
	perf_attr_add_stack(&attr, MIN(STACK_WINDOW, perf_rings_size(source->stack_rings) / MIN_STACKS_PER_RING));
	return perf_rings_add(source->stack_rings, &attr, "stacks of waits", err);
}

static void open_tracepoints(struct perf_wait_source *source)
{
	struct error err;
	int rc = create_rings(source->context, 8, &source->tracepoint_rings, &err);
	if (rc == 0 && (rc = sched_tracepoints_open(&source->tracepoints, source->tracepoint_rings, &err)) == 0)
		return;
	perf_rings_destroy(TAKE(source->tracepoint_rings));
	gaps_add_error(&source->context->summary->gaps, GAP_WAITS_WITHOUT_WAKERS, rc, &err);
}

int perf_wait_source_create(const struct source_context *context, struct event_source **ret, struct error *err)
{
	struct perf_wait_source *source = xmalloc(sizeof(*source));
	*source = (struct perf_wait_source){
		.source = { .start = start,
			    .drain = drain,
			    .restore_cpu = restore_cpu,
			    .stop = stop,
			    .has_stopped = has_stopped,
			    .destroy = destroy },
		.context = context,
		.log = switch_log_create(context),
	};
	*ret = &source->source;
	int rc = open_switches(source, err);
	if (rc < 0)
		return rc;
	if (context->kernel->scope.user_only) {
		gaps_add(&context->summary->gaps, &(struct gap){ .kind = GAP_WAITS_KERNEL_HIDDEN });
		return 0;
	}
	gaps_add(&context->summary->gaps, &(struct gap){ .kind = GAP_WAITS_THROTTLING_HIDDEN });
	if ((rc = open_stacks(source, err)) == 0)
		open_tracepoints(source);
	return rc;
}
