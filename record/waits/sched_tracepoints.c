#include "record/waits/sched_tracepoints.h"

#include <tracefs.h>

#define IN_INTERRUPT (TRACE_FLAG_HARDIRQ | TRACE_FLAG_SOFTIRQ)
// Of prev_state. The bits above the sleeping states mark a preemption.
#define STATE_UNINTERRUPTIBLE 0x02
#define STATE_ANY_SLEEP 0xff

DEFINE_CLEANUP(struct tep_handle, tep_free)

static struct tep_event *read_format(struct tep_handle *tep, const char *name)
{
	int size;
	CLEANUP(freep) char *text = tracefs_event_file_read(NULL, "sched", name, "format", &size);
	struct tep_event *event = NULL;
	return text && tep_parse_format(tep, &event, text, size, "sched") == 0 ? event : NULL;
}

static bool find_field(struct tep_event *event, const char *name, unsigned *ret_offset)
{
	const struct tep_format_field *field = event ? tep_find_field(event, name) : NULL;
	*ret_offset = field ? field->offset : 0;
	return field && !(field->flags & TEP_FIELD_IS_DYNAMIC);
}

static int add_event(struct perf_rings *rings, int id, struct error *err)
{
	struct perf_event_attr attr = perf_attr(PERF_TYPE_TRACEPOINT, id);
	attr.sample_period = 1;
	attr.sample_type |= PERF_SAMPLE_RAW;
	return perf_rings_add(rings, &attr, "the scheduler's tracepoints", NULL, err);
}

int sched_tracepoints_open(struct sched_tracepoints *tracepoints, struct perf_rings *rings, struct error *err)
{
	CLEANUP(tep_freep) struct tep_handle *tep = tep_alloc();
	struct tep_event *switched = tep ? read_format(tep, "sched_switch") : NULL;
	struct tep_event *waking = tep ? read_format(tep, "sched_waking") : NULL;
	if (!switched || !waking || !find_field(switched, "prev_pid", &tracepoints->previous_tid) ||
	    !find_field(switched, "prev_state", &tracepoints->previous_state) ||
	    !find_field(switched, "next_comm", &tracepoints->next_name) ||
	    !find_field(waking, "pid", &tracepoints->woken_tid)) {
		error_say(err, ERROR_MACHINE, -ENOENT, "cannot read the scheduler's tracepoints from tracefs");
		error_advise(err, "Run with sudo.");
		return -ENOENT;
	}
	tracepoints->switch_id = switched->id;
	tracepoints->waking_id = waking->id;
	return add_event(rings, switched->id, err) ?: add_event(rings, waking->id, err);
}

static uint32_t u32_at(struct cursor raw, unsigned offset)
{
	struct cursor field = cursor_at(raw, offset);
	return cursor_u32(&field);
}

static void parse_switch(const struct sched_tracepoints *tracepoints, struct cursor raw, struct switch_step *step)
{
	uint32_t state = u32_at(raw, tracepoints->previous_state) & STATE_ANY_SLEEP;
	step->type = STEP_REASON;
	step->kind = state == STATE_UNINTERRUPTIBLE ? WAIT_DISK : state ? WAIT_SLEEPING : WAIT_PREEMPTED;
	step->kernel_tid = u32_at(raw, tracepoints->previous_tid);
	struct cursor field = cursor_at(raw, tracepoints->next_name);
	const uint8_t *name = cursor_take(&field, 1, sizeof(step->other.name));
	if (name)
		memcpy(step->other.name, name, sizeof(step->other.name));
}

bool sched_tracepoints_parse(const struct sched_tracepoints *tracepoints, const struct perf_record *record,
			     struct switch_step *ret)
{
	struct cursor body = cursor_at(record->body, sizeof(uint64_t)); // Past the identifier.
	*ret = (struct switch_step){ .time_ns = record->time_ns, .cpu = record->cpu };
	ret->pid = cursor_u32(&body);
	ret->tid = cursor_u32(&body);
	cursor_skip(&body, sizeof(uint64_t)); // The time.
	struct cursor raw = cursor_split(&body, cursor_u32(&body)), common = raw;
	int id = cursor_u16(&common);
	uint8_t flags = cursor_u8(&common);
	if (record->header.type != PERF_RECORD_SAMPLE || body.overrun || common.overrun)
		return false;
	if (id == tracepoints->switch_id) {
		parse_switch(tracepoints, raw, ret);
		return true;
	}
	ret->type = STEP_WAKING;
	ret->kernel_tid = u32_at(raw, tracepoints->woken_tid);
	if (flags & IN_INTERRUPT)
		ret->pid = 0;
	return id == tracepoints->waking_id;
}
