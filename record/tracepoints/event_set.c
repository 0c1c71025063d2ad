// With a few targets, each of their threads gets its own events, which new threads inherit: other processes then pay
// nothing and cannot fill the rings. That takes a descriptor for each event, thread and CPU. Where that is too many,
// events are opened for the whole machine, and other processes' samples are dropped here.
#include "record/tracepoints/event_set.h"

#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/text.h"
#include "linux/clock.h"
#include "linux/privileged_program.h"
#include "record/tracepoints/event_recovery.h"
#include "record/tracepoints/layout.h"

#define MAX_THREAD_DESCRIPTORS 8192
#define MAX_REOPEN_TRIES 3
#define MIN_SAMPLES_PER_RING 16
#define CHECK_INTERVAL_NS (250 * NS_PER_MS)

struct event_set *event_set_create(const struct source_context *context)
{
	// The filter names the recorder rather than its ids: the kernel would compare ids of the first PID namespace,
	// and our threads start later.
	char name[COMM_SIZE] = "";
	prctl(PR_GET_NAME, name);
	char *self_filter = xasprintf("common_flags & %d || (COMM != \"%s\" && !(COMM ~ \"rec-trace *\"))",
				      FLAGS_IN_INTERRUPT, strchr(name, '"') ? "rec-trace" : name);
	struct event_set *set = xmalloc(sizeof(*set));
	*set = (struct event_set){ .context = context,
				   .scope = context->kernel->scope,
				   .own = own_processes_find(context),
				   .self_filter = self_filter };
	return set;
}

static void defer_close(struct event_set *set, struct perf_fds *fds)
{
	for (size_t i = 0; i < fds->count; i++)
		*ARRAY_PUSH(set->deferred_fds.items, set->deferred_fds.count, set->deferred_fds.capacity) =
			fds->items[i];
	free(fds->items);
	*fds = (struct perf_fds){ 0 };
}

static void close_opening(struct event_set *set, struct event_opening *opening)
{
	while (opening) {
		struct event_opening *earlier = opening->earlier;
		defer_close(set, &opening->fds);
		free(opening);
		opening = earlier;
	}
}

void event_set_destroy(struct event_set *set)
{
	if (!set)
		return;
	for (size_t i = 0; i < set->count; i++) {
		struct open_event *event = set->events[i];
		close_opening(set, event->opening);
		free(event->name);
		free(event->filter);
		free(event);
	}
	bpf_relay_destroy(set->relay);
	perf_rings_destroy(set->rings);
	perf_fds_close_in_background(&set->deferred_fds);
	for (size_t i = 0; i < set->handler_count; i++)
		set->handlers[i]->destroy(set->handlers[i]);
	free(set->handlers);
	free(set->events);
	map_free(&set->by_id);
	free(set->self_filter);
	free(set->tids);
	free(set);
}

void event_set_add_handler(struct event_set *set, struct sample_handler *handler)
{
	*ARRAY_PUSH(set->handlers, set->handler_count, set->handler_capacity) = handler;
}

void event_set_narrow(struct event_set *set, pid_t *tids, size_t count)
{
	free(set->tids);
	set->tids = tids;
	set->scope = set->context->kernel->scope;
	if (tids) {
		set->scope.tids = tids;
		set->scope.tid_count = count;
	}
}

static void narrow_to_targets(struct event_set *set, size_t event_count)
{
	const struct targets *targets = set->context->targets;
	struct rlimit files;
	// A process can join a cgroup from outside, and would inherit nothing.
	if (targets->machine || targets->open_ended || target_rules_have_groups(targets->rules) ||
	    set->scope.tid_count || getrlimit(RLIMIT_NOFILE, &files) < 0)
		return;
	char *const *command = set->context->settings->targets.command.argv;
	if (command && command_names_privileged_program(command))
		return;
	size_t count;
	CLEANUP(freep) pid_t *tids = targets_list_threads(targets, &count);
	if (count * event_count * set->scope.cpus->count <= MIN(MAX_THREAD_DESCRIPTORS, files.rlim_cur / 4))
		event_set_narrow(set, TAKE(tids), count);
}

int event_set_prepare(struct event_set *set, size_t event_count, struct error *err)
{
	const struct source_context *context = set->context;
	narrow_to_targets(set, event_count);
	return perf_rings_create(&context->kernel->scope, context->kernel->event_ring_size, context->wake_fd,
				 &set->rings, err);
}

static struct perf_event_attr attr_of(const struct event_set *set, const struct kernel_event_options *options)
{
	struct perf_event_attr attr = perf_attr(options->type, options->config);
	attr.sample_period = options->period ?: 1;
	// Some tracepoints count by more than one. Unless the period is asked for, each step becomes a sample.
	if (options->type == PERF_TYPE_TRACEPOINT)
		attr.sample_type |= PERF_SAMPLE_RAW | PERF_SAMPLE_PERIOD;
	else
		attr.exclude_idle = 1;
	if (options->has_address)
		attr.sample_type |= PERF_SAMPLE_ADDR;
	attr.exclude_callchain_kernel = options->user_stack_only;
	size_t window = MIN(options->stack_window, perf_rings_size(set->rings) / MIN_SAMPLES_PER_RING);
	if (window)
		perf_attr_add_stack(&attr, ALIGN_UP(window, sizeof(uint64_t)));
	return attr;
}

int event_set_filter(const struct event_set *set, const struct kernel_event_options *options,
		     const struct perf_scope *scope, const struct perf_fds *fds, struct error *err)
{
	const char *self_filter = scope->tid_count || options->system_wide ? NULL : set->self_filter;
	if (options->type != PERF_TYPE_TRACEPOINT || (!options->filter && !self_filter))
		return 0;
	CLEANUP(freep)
	char *filter = options->filter && self_filter ? xasprintf("(%s) && (%s)", options->filter, self_filter)
						      : xstrdup(options->filter ?: self_filter);
	for (size_t i = 0; i < fds->count; i++)
		if (ioctl(fds->items[i].fd, PERF_EVENT_IOC_SET_FILTER, filter) < 0 && options->filter)
			return error_say(err, ERROR_INPUT, -EINVAL, "the kernel refuses the filter '%s' for %s",
					 options->filter, options->name);
	return 0;
}

void event_set_identify(struct event_set *set, struct event_opening *opening, const struct perf_fds *fds)
{
	for (size_t i = 0; i < fds->count; i++) {
		uint64_t id;
		if (ioctl(fds->items[i].fd, PERF_EVENT_IOC_ID, &id) == 0)
			map_put(&set->by_id, id, opening);
	}
}

void event_set_add_opening(struct event_set *set, struct open_event *event, struct perf_fds fds, bool is_per_thread)
{
	struct event_opening *opening = xmalloc(sizeof(*opening)), *earlier = event->opening;
	*opening = (struct event_opening){
		.event = event, .fds = fds, .until_ns = UINT64_MAX, .is_per_thread = is_per_thread, .earlier = earlier
	};
	event->opening = opening;
	event_set_identify(set, opening, &fds);
	if (!earlier || !set->is_enabled)
		return;
	perf_fds_enable(&opening->fds, true);
	opening->from_ns = earlier->until_ns = clock_now_ns();
	perf_fds_enable(&earlier->fds, false);
}

int event_set_open_in_scope(struct event_set *set, struct open_event *event, struct error *err)
{
	const struct kernel_event_options *options = &event->options;
	// These events reach the thread that they are about as well as the one that runs, and so would come twice.
	bool about_others = text_starts_with(options->name, "sched:sched_wak") ||
			    text_starts_with(options->name, "sched:sched_stat_");
	const struct perf_scope *scope =
		options->system_wide || about_others ? &set->context->kernel->scope : &set->scope;
	struct perf_fds fds = { 0 };
	int rc = perf_fds_open(&fds, &event->attr, scope, options->name, err);
	if (rc < 0 || (rc = event_set_filter(set, options, scope, &fds, err)) < 0 ||
	    (rc = perf_rings_attach(set->rings, &fds, options->name, err)) < 0) {
		defer_close(set, &fds);
		return rc;
	}
	if (event->opening && !set->checked_ns) // It has given no samples, and descriptors may be scarce.
		perf_fds_close(&event->opening->fds);
	event_set_add_opening(set, event, fds, scope->tid_count);
	return 0;
}

int event_set_open(struct event_set *set, const struct kernel_event_options *options, struct error *err)
{
	CLEANUP(freep) struct open_event *event = xmalloc(sizeof(*event));
	*event = (struct open_event){ .options = *options, .attr = attr_of(set, options) };
	int rc = event_set_open_in_scope(set, event, err);
	if (rc < 0)
		return rc;
	event->options.name = event->name = xstrdup(options->name);
	event->options.filter = event->filter = options->filter ? xstrdup(options->filter) : NULL;
	set->in_time_order |= options->in_time_order;
	*ARRAY_PUSH(set->events, set->count, set->capacity) = TAKE(event);
	return 0;
}

// A thread that started while the events were being opened has inherited only some of them. So all are opened again,
// and after a few tries for the whole machine.
int event_set_cover_new_threads(struct event_set *set, struct error *err)
{
	int rc = 0;
	for (unsigned tries = 1; rc == 0 && set->tids; tries++) {
		if (targets_are_in_scope(set->context->targets, &set->scope))
			break;
		event_set_narrow(set, NULL, 0);
		if (tries < MAX_REOPEN_TRIES)
			narrow_to_targets(set, set->count);
		for (size_t i = 0; rc == 0 && i < set->count; i++)
			rc = event_set_open_in_scope(set, set->events[i], err);
	}
	return rc;
}

void event_set_start(struct event_set *set)
{
	event_recovery_check_programs(set, clock_now_ns());
	set->is_enabled = true;
	for (size_t i = 0; i < set->count; i++)
		perf_fds_enable(&set->events[i]->opening->fds, true);
}

void event_set_stop(struct event_set *set)
{
	event_recovery_check_programs(set, clock_now_ns());
	set->is_enabled = false;
	uint64_t lost = 0;
	for (size_t i = 0; i < set->count; i++) {
		perf_fds_enable(&set->events[i]->opening->fds, false);
		for (const struct event_opening *opening = set->events[i]->opening; opening; opening = opening->earlier)
			lost += perf_fds_read_lost(&opening->fds);
	}
	perf_rings_set_final_lost(set->rings, lost);
	source_check_last_loss(set->context, set->rings);
	uint64_t skipped = set->relay ? bpf_relay_count_skipped(set->relay) : 0;
	if (skipped)
		gaps_add(&set->context->summary->gaps,
			 &(struct gap){ .kind = GAP_BPF_PROGRAMS_SKIPPED, .count = skipped });
}

static void handle_throttle(struct event_set *set, const struct perf_record *record)
{
	struct cursor id = cursor_at(record->body, sizeof(uint64_t)); // Past the time.
	const struct event_opening *opening = map_get(&set->by_id, cursor_u64(&id));
	gaps_add(&set->context->summary->gaps, &(struct gap){ .kind = GAP_CLOCK_EVENTS_THROTTLED,
							      .subject = opening ? opening->event->name : "an event",
							      .from_ns = record->time_ns,
							      .until_ns = record->time_ns });
}

static void handle_record(void *context, const struct perf_record *record)
{
	struct event_set *set = context;
	for (size_t i = 0; record->header.type == PERF_RECORD_LOST && i < set->handler_count; i++)
		if (set->handlers[i]->handle_loss)
			set->handlers[i]->handle_loss(set->handlers[i]);
	if (record->header.type == PERF_RECORD_THROTTLE)
		handle_throttle(set, record);
	if (record->header.type != PERF_RECORD_SAMPLE)
		return;
	struct cursor id = record->body;
	const struct event_opening *opening = map_get(&set->by_id, cursor_u64(&id));
	if (opening && (record->time_ns < opening->from_ns || record->time_ns >= opening->until_ns))
		return;
	const struct open_event *event = opening ? opening->event : NULL;
	struct event_sample sample = { .record = record, .sample_type = event ? event->attr.sample_type : 0 };
	if (!event ||
	    !perf_sample_parse_as(record->body, sample.sample_type, set->context->kernel->max_chain, &sample.fields)) {
		pipeline_add_lost(set->context->pipeline, SOURCE_KERNEL_EVENTS, LOST_IN_RECORDER, 1);
		return;
	}
	sample.own = &set->own;
	event->options.handler->handle_sample(event->options.handler, &sample);
}

void event_set_drain(struct event_set *set, uint64_t until_ns)
{
	if (set->tids && set->context->kernel->uncovered.pid)
		event_recovery_widen(set);
	if (set->is_enabled && until_ns >= set->checked_ns + CHECK_INTERVAL_NS)
		event_recovery_check_programs(set, until_ns);
	uint64_t lost = set->in_time_order ? perf_rings_drain_in_order(set->rings, until_ns, handle_record, set)
					   : perf_rings_drain(set->rings, until_ns, handle_record, set);
	pipeline_add_lost(set->context->pipeline, SOURCE_KERNEL_EVENTS, LOST_IN_KERNEL, lost);
}

struct thread *event_sample_thread(const struct source_context *context, const struct event_sample *sample)
{
	const struct perf_sample *fields = &sample->fields;
	uint64_t time_ns = sample->record->time_ns;
	// Tasks outside the recorder's PID namespace have pid 0 too, but only the idle task has it in the raw record.
	struct cursor raw_pid = tracepoint_field_bytes(COMMON_PID, fields->raw);
	if (fields->pid == 0 && cursor_u32(&raw_pid) == 0 && !raw_pid.overrun) {
		struct process *idle =
			context->targets->machine ? model_process(pipeline_model(context->pipeline), 0, time_ns) : NULL;
		return idle ? process_thread(idle, 0) : NULL;
	}
	struct thread *thread = pipeline_thread(context->pipeline, fields->pid, fields->tid, time_ns);
	bool in_interrupt = tracepoint_field_number(COMMON_FLAGS, fields->raw) & FLAGS_IN_INTERRUPT;
	return thread && !in_interrupt && own_processes_include(sample->own, thread->process) ? NULL : thread;
}

void event_sample_add(const struct source_context *context, const struct event_sample *sample, struct thread *thread,
		      const struct event_type *type, const struct buffer *payload)
{
	const struct capture *capture = &sample->fields.capture;
	if (!type || payload->size > UINT16_MAX) {
		pipeline_add_lost(context->pipeline, SOURCE_KERNEL_EVENTS, LOST_IN_RECORDER, 1);
		return;
	}
	pipeline_add(context->pipeline, thread,
		     &(struct observation){ .time_ns = sample->record->time_ns,
					    .kind = EVENT_DATA,
					    .source = SOURCE_KERNEL_EVENTS,
					    .cpu = sample->record->cpu,
					    .type = type,
					    .payload = payload->data,
					    .payload_size = payload->size,
					    .capture = capture->has_registers || capture->kernel_frame_count ? capture
													     : NULL });
}
