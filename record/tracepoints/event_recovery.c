#include "record/tracepoints/event_recovery.h"

#include "linux/clock.h"
#include "record/tracepoints/layout.h"

static struct perf_event_attr relayed_attr(const struct open_event *event)
{
	struct perf_event_attr attr = event->attr;
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_BPF_OUTPUT;
	return attr;
}

static int relay_event(struct event_set *set, unsigned slot, struct error *err)
{
	struct open_event *event = set->events[slot];
	const struct kernel_access *kernel = set->context->kernel;
	if (!kernel->bpf || kernel->scope.tid_count)
		return error_say(err, ERROR_MACHINE, -ENOTSUP, "only a recording through BPF gets past it");
	if (event->filter)
		return error_say(err, ERROR_MACHINE, -ENOTSUP, "only an event without a filter gets past it");
	CLEANUP(layout_destroyp) struct tracepoint_layout *layout = NULL;
	int rc = layout_read(event->name, &layout, err);
	if (rc < 0 || (!set->relay && (rc = bpf_relay_create(kernel->bpf, set->count, &set->relay, err)) < 0))
		return rc;
	struct relayed_tracepoint tracepoint;
	if (!layout_describe_extent(layout, &tracepoint))
		return error_say(err, ERROR_MACHINE, -ENOTSUP, "records of this layout cannot be copied past it");
	tracepoint.system_wide = event->options.system_wide;

	struct perf_event_attr attr = relayed_attr(event);
	struct perf_fds outputs = { 0 };
	if ((rc = perf_fds_open(&outputs, &attr, &kernel->scope, event->name, err)) < 0 ||
	    (rc = perf_rings_attach(set->rings, &outputs, event->name, err)) < 0 ||
	    (rc = bpf_relay_attach(set->relay, slot, &tracepoint, event->opening->fds.items[0].fd, &outputs, err)) <
		    0) {
		perf_fds_close(&outputs);
		return rc;
	}
	struct perf_fds *deferred = &set->deferred_fds;
	*ARRAY_PUSH(deferred->items, deferred->count, deferred->capacity) = (struct perf_fd){ .fd = rc };
	event_set_add_opening(set, event, outputs, false);
	event->opening->is_relayed = true;
	return 0;
}

void event_recovery_check_programs(struct event_set *set, uint64_t now_ns)
{
	for (size_t i = 0; i < set->count; i++) {
		struct open_event *event = set->events[i];
		if (event->attr.type != PERF_TYPE_TRACEPOINT || event->has_programs ||
		    !perf_fds_have_programs(&event->opening->fds))
			continue;
		event->has_programs = true;
		struct error err;
		struct gap gap = { .kind = GAP_TRACEPOINT_HIDDEN,
				   .subject = event->name,
				   .cause = err.cause,
				   .from_ns = set->checked_ns };
		if (relay_event(set, i, &err) == 0) {
			if (!set->is_enabled)
				continue;
			gap.cause = "it came during the recording";
			gap.until_ns = event->opening->from_ns;
		}
		gaps_add(&set->context->summary->gaps, &gap);
	}
	set->checked_ns = now_ns;
}

void event_recovery_widen(struct event_set *set)
{
	const struct kernel_access *kernel = set->context->kernel;
	event_set_narrow(set, NULL, 0);
	bool was_affected = false, is_restored = true;
	for (size_t i = 0; i < set->count; i++) {
		struct error ignored;
		if (set->events[i]->opening->is_per_thread) {
			was_affected = true;
			is_restored &= event_set_open_in_scope(set, set->events[i], &ignored) == 0;
		}
	}
	const struct process *process = model_process(pipeline_model(set->context->pipeline), kernel->uncovered.pid,
						      kernel->uncovered.since_ns);
	if (was_affected)
		gaps_add(&set->context->summary->gaps, &(struct gap){ .kind = kernel->uncovered.gap,
								      .pid = process->pid,
								      .process_name = basename(process->program ?: ""),
								      .from_ns = kernel->uncovered.since_ns,
								      .until_ns = is_restored ? clock_now_ns() : 0 });
}

// A new CPU gets the recording's scope even if the set's is narrower, since nothing is inherited after the fact.
int event_recovery_restore_cpu(struct event_set *set, const struct perf_scope *scope, struct error *err)
{
	int rc = perf_rings_restore_cpu(set->rings, scope, err);
	for (size_t slot = 0; rc == 0 && slot < set->count; slot++) {
		const struct open_event *event = set->events[slot];
		struct event_opening *opening = event->opening;
		struct perf_event_attr attr = opening->is_relayed ? relayed_attr(event) : event->attr;
		struct perf_fds opened;
		if ((rc = perf_fds_restore(&opening->fds, &attr, scope, event->name, &opened, err)) < 0 ||
		    (rc = perf_rings_attach(set->rings, &opened, event->name, err)) < 0)
			return rc;
		if (!opening->is_relayed)
			rc = event_set_filter(set, &event->options, scope, &opened, err);
		else if ((rc = bpf_relay_set_outputs(set->relay, slot, &opened)) < 0)
			error_set(err, rc, "cannot relay %s", event->name);
		event_set_identify(set, opening, &opened);
		perf_fds_enable(&opened, rc == 0);
	}
	return rc;
}
