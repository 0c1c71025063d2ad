#include "record/calls/source.h"

#include "events/call_events.h"
#include "linux/bpf_captures.h"
#include "linux/breakpoints.h"
#include "linux/clock.h"
#include "record/calls/finder.h"

#define MAX_SEARCH_NS (4 * NS_PER_S) // Before the recording begins without the rest.
#define MAX_STOP_NS (3 * NS_PER_S)

struct call_source {
	struct event_source source;
	const struct source_context *context;
	struct bpf_calls *programs;
	struct placer *placer;
	struct call_finder *finder;
	const struct event_type *enter_type, *exit_type;
	struct buffer payload;
	uint64_t start_ns, stop_ns;
	bool has_begun, reports_unmatched;
};

static void handle_record(void *context, const struct bpf_record_header *header)
{
	struct call_source *source = context;
	const struct call_stack_record *with_stack = header->type == RECORD_CALL_STACK ? (const void *)header : NULL;
	const struct call_hit *call = with_stack ? &with_stack->call : &((const struct call_record *)header)->call;
	const struct found_function *function = call_finder_function(source->finder, call->function);
	struct thread *thread = pipeline_thread(source->context->pipeline, header->pid, header->tid, header->time_ns);
	if (!thread || !function)
		return;
	source->payload.size = 0;
	buffer_put(&source->payload, function->names.data, function->names.size);
	buffer_u64(&source->payload, call->frame);
	if (call->is_exit) {
		buffer_u64(&source->payload, call->duration_ns);
		buffer_u64(&source->payload, call->cpu_ns);
	}
	struct capture capture;
	if (with_stack) {
		capture_from_record(&with_stack->capture, with_stack + 1, &capture);
		// The thread may be in a stub on the way, or in code too new to have a name. Its stack is the same.
		uint64_t entry = placer_entry_of(source->placer, call->function);
		if (entry && entry != capture.ip)
			capture.ip = entry, capture.code = NULL, capture.code_size = 0;
	} else if (!call->is_exit) {
		gaps_add(&source->context->summary->gaps, &(struct gap){ .kind = GAP_CALLS_WITHOUT_STACKS });
	}
	pipeline_add(source->context->pipeline, thread,
		     &(struct observation){ .time_ns = header->time_ns,
					    .kind = EVENT_DATA,
					    .source = SOURCE_KERNEL_EVENTS,
					    .cpu = header->cpu,
					    .type = call->is_exit ? source->exit_type : source->enter_type,
					    .payload = source->payload.data,
					    .payload_size = source->payload.size,
					    .capture = with_stack ? &capture : NULL });
}

static void report_inlined(struct call_source *source, const struct inlined_function *inlined)
{
	const struct found_function *function = call_finder_function(source->finder, inlined->function);
	CLEANUP(buffer_free) struct buffer callers = { 0 };
	for (size_t i = 0; i < inlined->count; i++) {
		const struct symbol *caller = code_names_find_method(&function->process->names, inlined->method_ids[i]);
		CLEANUP(freep) char *name = caller ? symbol_describe(caller) : NULL;
		if (name)
			buffer_printf(&callers, "%s%s", callers.size ? ", " : ", such as ", name);
	}
	gaps_add(&source->context->summary->gaps, &(struct gap){ .kind = GAP_CALLS_INLINED,
								 .pid = function->process->pid,
								 .subject = function->title,
								 .cause = buffer_string(&callers) });
}

static void drain(struct event_source *base, uint64_t until_ns)
{
	struct call_source *source = (struct call_source *)base;
	const struct source_context *context = source->context;
	uint64_t lost = bpf_calls_drain(source->programs, until_ns, handle_record, source) +
			placer_collect(source->placer, &context->summary->gaps);
	pipeline_add_lost(context->pipeline, SOURCE_KERNEL_EVENTS, LOST_IN_KERNEL, lost);
	for (struct inlined_function inlined; placer_take_inlined(source->placer, &inlined);)
		report_inlined(source, &inlined);
	if (source->stop_ns)
		return;
	bool is_settled = call_finder_advance(source->finder, until_ns);
	if (!source->has_begun &&
	    (is_settled || until_ns > source->start_ns + MAX_SEARCH_NS || context->settings->targets.command.argv)) {
		source->has_begun = true;
		// A command has yet to load its code.
		source->reports_unmatched = is_settled && !context->settings->targets.command.argv;
		placer_begin(source->placer);
	}
	if (source->reports_unmatched)
		call_finder_report_unmatched(source->finder, until_ns);
}

static int start(struct event_source *base, struct error *err)
{
	struct call_source *source = (struct call_source *)base;
	const struct source_context *context = source->context;
	source->start_ns = clock_now_ns();
	// The model reads a process only once it is asked about it.
	for (size_t i = 0; !context->settings->targets.command.argv && i < context->targets->count; i++)
		model_process(pipeline_model(context->pipeline), context->targets->pids[i], source->start_ns);
	int rc = placer_create(bpf_calls_tables(source->programs), context->settings->calls_per_second, &source->placer,
			       err);
	if (rc == 0)
		source->finder = call_finder_create(context, source->placer);
	return rc;
}

static bool is_ready(struct event_source *base)
{
	return placer_has_begun(((struct call_source *)base)->placer);
}

static void see_method(void *context, struct process *process, struct symbol *method)
{
	call_finder_see_method(((struct call_source *)context)->finder, process, method);
}

static void suspend(struct event_source *base, bool is_suspended)
{
	placer_suspend(((struct call_source *)base)->placer, is_suspended);
}

static void stop(struct event_source *base)
{
	struct call_source *source = (struct call_source *)base;
	source->stop_ns = clock_now_ns();
	placer_stop(source->placer);
	call_finder_report_unmatched(source->finder, source->stop_ns);
}

static bool has_stopped(struct event_source *base)
{
	struct call_source *source = (struct call_source *)base;
	return placer_has_stopped(source->placer) || clock_now_ns() > source->stop_ns + MAX_STOP_NS;
}

static int restore_cpu(struct event_source *base, const struct perf_scope *scope, struct error *err)
{
	return bpf_calls_add_cpu(((struct call_source *)base)->programs, scope->cpus->items[0], err);
}

static void destroy(struct event_source *base)
{
	struct call_source *source = (struct call_source *)base;
	call_finder_destroy(source->finder);
	if (placer_destroy(source->placer))
		bpf_calls_destroy(source->programs);
	buffer_free(&source->payload);
	free(source);
}

int call_source_create(const struct source_context *context, struct event_source **ret, struct error *err)
{
	if (!context->settings->calls)
		return 0;
	const struct kernel_access *kernel = context->kernel;
	struct bpf_calls *programs;
	int rc = breakpoints_check(err);
	if (rc == 0 && !kernel->bpf) {
		rc = error_say(err, ERROR_MACHINE, -ENOTSUP, "--calls needs BPF, which this recording cannot use");
		error_advise(err, "rec-trace probe tells why.");
	}
	if (rc < 0 || (rc = bpf_calls_create(kernel->bpf, &kernel->online, kernel->call_ring_size, context->wake_fd,
					     &programs, err)) < 0)
		return rc;
	struct call_source *source = xmalloc(sizeof(*source));
	*source = (struct call_source){
		.source = { start, is_ready, drain, stop, has_stopped, destroy, suspend, .restore_cpu = restore_cpu },
		.context = context,
		.programs = programs,
		.enter_type = event_types_add(context->types, &own_call_enter),
		.exit_type = event_types_add(context->types, &own_call_exit),
	};
	*context->method_listener = (struct method_listener){ source, see_method };
	*ret = &source->source;
	return 0;
}
