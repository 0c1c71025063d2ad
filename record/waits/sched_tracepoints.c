#include "record/waits/sched_tracepoints.h"

// The bits of prev_state. Those above the sleeping states mark a preemption.
#define STATE_UNINTERRUPTIBLE 0x02
#define STATE_ANY_SLEEP 0xff

static bool find_fields(struct sched_tracepoints *ret)
{
	CLEANUP(layout_destroyp) struct tracepoint_layout *switched = NULL;
	CLEANUP(layout_destroyp) struct tracepoint_layout *waking = NULL;
	struct error ignored;
	if (layout_read("sched:sched_switch", &switched, &ignored) < 0 ||
	    layout_read("sched:sched_waking", &waking, &ignored) < 0)
		return false;
	*ret = (struct sched_tracepoints){
		.switch_id = layout_schema(switched)->id,
		.waking_id = layout_schema(waking)->id,
		.previous_tid = layout_find_field(switched, "prev_pid"),
		.previous_state = layout_find_field(switched, "prev_state"),
		.next_name = layout_find_field(switched, "next_comm"),
		.woken_tid = layout_find_field(waking, "pid"),
	};
	return ret->previous_tid.size && ret->previous_state.size && ret->next_name.size && ret->woken_tid.size;
}

static int add_event(struct perf_rings *rings, uint32_t id, struct perf_fd *ret_first, struct error *err)
{
	struct perf_event_attr attr = perf_attr(PERF_TYPE_TRACEPOINT, id);
	attr.sample_period = 1;
	attr.sample_type |= PERF_SAMPLE_RAW;
	int rc = perf_rings_add(rings, &attr, "the scheduler's tracepoints", err);
	const struct perf_fds *added = perf_rings_last_event(rings);
	*ret_first = added->count ? added->items[0] : (struct perf_fd){ .fd = -1 };
	return rc;
}

int sched_tracepoints_open(struct sched_tracepoints *tracepoints, struct perf_rings *rings, struct error *err)
{
	if (!find_fields(tracepoints)) {
		error_say(err, ERROR_MACHINE, -ENOENT, "cannot read the scheduler's tracepoints from tracefs");
		error_advise(err, "Run with sudo.");
		return -ENOENT;
	}
	return add_event(rings, tracepoints->switch_id, &tracepoints->switch_event, err)
		       ?: add_event(rings, tracepoints->waking_id, &tracepoints->waking_event, err);
}

void sched_tracepoints_check(const struct sched_tracepoints *tracepoints, struct gaps *gaps)
{
	struct perf_fd events[] = { tracepoints->switch_event, tracepoints->waking_event };
	static const char *const names[] = { "sched:sched_switch", "sched:sched_waking" };
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		if (perf_fds_have_programs(&(struct perf_fds){ .items = &events[i], .count = 1 }))
			gaps_add(gaps,
				 &(struct gap){ .kind = GAP_TRACEPOINT_HIDDEN,
						.subject = names[i],
						.cause = "without BPF, the waits' kinds and wakers come from there" });
}

bool sched_tracepoints_parse(const struct sched_tracepoints *tracepoints, const struct perf_record *record,
			     struct switch_record *ret)
{
	struct cursor body = cursor_at(record->body, sizeof(uint64_t)); // Past the identifier.
	*ret = (struct switch_record){ .time_ns = record->time_ns, .cpu = record->cpu };
	ret->pid = cursor_u32(&body);
	ret->tid = cursor_u32(&body);
	cursor_skip(&body, sizeof(uint64_t)); // The time.
	struct cursor raw = cursor_split(&body, cursor_u32(&body));
	uint32_t id = tracepoint_field_number(COMMON_TYPE, raw);
	if (record->header.type != PERF_RECORD_SAMPLE || body.overrun)
		return false;
	if (id == tracepoints->switch_id) {
		uint32_t state = tracepoint_field_number(tracepoints->previous_state, raw) & STATE_ANY_SLEEP;
		ret->type = SWITCH_REASON;
		ret->kind = state == STATE_UNINTERRUPTIBLE ? WAIT_DISK : state ? WAIT_SLEEPING : WAIT_PREEMPTED;
		ret->kernel_tid = tracepoint_field_number(tracepoints->previous_tid, raw);
		struct cursor name = tracepoint_field_bytes(tracepoints->next_name, raw);
		memcpy(ret->other.name, name.pos, MIN(name.left, sizeof(ret->other.name)));
		return true;
	}
	ret->type = SWITCH_WAKING;
	ret->kernel_tid = tracepoint_field_number(tracepoints->woken_tid, raw);
	if (tracepoint_field_number(COMMON_FLAGS, raw) & FLAGS_IN_INTERRUPT)
		ret->pid = 0;
	return id == tracepoints->waking_id;
}
