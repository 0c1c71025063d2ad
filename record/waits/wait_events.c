#include "record/waits/wait_events.h"

#include "base/text.h"
#include "events/own_events.h"
#include "nettrace-writer/universal.h"
#include "process/process_scan.h"

static const struct field wait_fields[] = {
	{ "Kind", FIELD_UTF16Z, 0 },  { "RunnableNs", FIELD_U64, 0 },	{ "OtherPid", FIELD_U32, 0 },
	{ "OtherTid", FIELD_U32, 0 }, { "OtherName", FIELD_UTF16Z, 0 }, { "WeightNs", FIELD_U64, 0 },
	{ "Ongoing", FIELD_U32, 0 },
};
static const struct event_schema wait_schema = { OWN_EVENT(OWN_WAIT, "Wait"), FIELDS(wait_fields) };

static const struct field short_waits_fields[] = {
	{ "Count", FIELD_U64, 0 },
	{ "TotalNs", FIELD_U64, 0 },
};
static const struct event_schema short_waits_schema = { OWN_EVENT(OWN_SHORT_WAITS, "ShortWaits"),
							FIELDS(short_waits_fields) };

static const struct field lock_owner_fields[] = {
	{ "LockID", FIELD_U64, 0 },
	{ "OwnerTid", FIELD_U32, 0 },
	{ "AgeNs", FIELD_U64, 0 },
};
static const struct event_schema lock_owner_schema = { OWN_EVENT(OWN_LOCK_OWNER, "LockOwner"),
						       FIELDS(lock_owner_fields) };

static const char *const kind_names[] = {
	[WAIT_PREEMPTED] = "preempted",
	[WAIT_THROTTLED] = "throttled",
	[WAIT_SLEEPING] = "sleeping",
	[WAIT_DISK] = "disk",
};

void wait_events_init(struct wait_events *events, const struct source_context *context)
{
	struct event_types *types = context->types;
	*events = (struct wait_events){ .pipeline = context->pipeline,
					.rotate_ns = context->settings->continuous.rotate_ns,
					.start_ns = &context->summary->gaps.start_ns,
					.own = own_processes_find(context),
					.wait = event_types_add(types, &wait_schema),
					.cswitch = event_types_add(types, &universal_cswitch),
					.short_waits = event_types_add(types, &short_waits_schema),
					.lock_owner = event_types_add(types, &lock_owner_schema) };
}

void wait_events_free(struct wait_events *events)
{
	buffer_free(&events->payload);
}

// Using the listed name avoids a job that would read it from /proc.
struct thread *wait_events_listed_thread(struct wait_events *events, const struct open_wait_record *listed,
					 uint64_t time_ns)
{
	const struct bpf_record_header *header = &listed->record.capture.header;
	struct process *process = model_process(pipeline_model(events->pipeline), header->pid, time_ns);
	if (!process->selected)
		return NULL;
	char name[sizeof(listed->name)] = "";
	memcpy(name, listed->name, sizeof(name) - 1);
	struct thread *thread = process_thread_named(process, header->tid, name);
	process_scan(process);
	return thread;
}

// Only the cswitch has the source of waits, so that the summary counts a wait once.
static void add(struct wait_events *events, struct thread *thread, const struct event_type *type,
		const struct wait_end *end)
{
	bool is_cswitch = type == events->cswitch;
	pipeline_add(events->pipeline, thread,
		     &(struct observation){ .time_ns = end->time_ns,
					    .kind = EVENT_DATA,
					    .source = is_cswitch ? SOURCE_WAITS : SOURCE_RECORDER,
					    .cpu = end->cpu,
					    .type = type,
					    .payload = events->payload.data,
					    .payload_size = events->payload.size,
					    .activity_id = capture_activity_id(end->capture),
					    .capture = is_cswitch ? end->capture : NULL });
	events->payload.size = 0;
}

static void add_part(struct wait_events *events, struct thread *thread, const struct thread_wait *wait,
		     uint64_t start_ns, const struct wait_end *end, uint64_t weight_ns)
{
	uint64_t runnable_ns = wait->kind < WAIT_SLEEPING ? start_ns : wait->runnable_ns;
	bool was_runnable = runnable_ns && runnable_ns <= end->time_ns;
	struct other_task other = was_runnable ? wait->other : (struct other_task){ 0 };
	other.name[sizeof(other.name) - 1] = '\0';

	text_to_utf16z(&events->payload, kind_names[wait->kind]);
	buffer_u64(&events->payload, was_runnable ? end->time_ns - MAX(runnable_ns, start_ns) : 0);
	buffer_u32(&events->payload, other.pid);
	buffer_u32(&events->payload, other.tid);
	text_to_utf16z(&events->payload, other.name);
	buffer_u64(&events->payload, weight_ns);
	buffer_u32(&events->payload, end->is_ongoing);
	add(events, thread, events->wait, end);

	buffer_varint(&events->payload, end->time_ns - start_ns);
	add(events, thread, events->cswitch, end);
}

void wait_events_add(struct wait_events *events, struct thread *thread, const struct thread_wait *wait,
		     const struct wait_end *end)
{
	if (own_processes_include(&events->own, thread->process))
		return;
	uint64_t start_ns = MIN(MAX(wait->start_ns, end->written_ns), end->time_ns);
	uint64_t weight_ns = wait->is_sampled ? SAMPLED_WAIT_NS : 0;
	while (events->rotate_ns) {
		struct wait_end part = { rotation_boundary_after(*events->start_ns, events->rotate_ns, start_ns),
					 end->cpu, end->capture, .is_ongoing = true };
		if (part.time_ns >= end->time_ns)
			break;
		uint64_t share_ns = weight_ns * (part.time_ns - start_ns) / MAX(end->time_ns - start_ns, 1);
		add_part(events, thread, wait, start_ns, &part, share_ns);
		start_ns = part.time_ns;
		weight_ns -= share_ns;
	}
	add_part(events, thread, wait, start_ns, end, weight_ns);
}

void wait_events_add_lock(struct wait_events *events, struct thread *thread, const struct stack_read *read,
			  uint64_t time_ns)
{
	if (!read || !read->lock.lock_id)
		return;
	buffer_u64(&events->payload, read->lock.lock_id);
	buffer_u32(&events->payload, read->lock.tid);
	buffer_u64(&events->payload, time_ns - MIN(read->job.started_ns, time_ns));
	add(events, thread, events->lock_owner, &(struct wait_end){ .time_ns = time_ns, .cpu = CPU_UNKNOWN });
}

void wait_events_add_short(struct wait_events *events, struct thread *thread, const struct short_waits *totals,
			   uint64_t time_ns)
{
	if (!totals->count || own_processes_include(&events->own, thread->process))
		return;
	buffer_u64(&events->payload, totals->count);
	buffer_u64(&events->payload, totals->total_ns);
	add(events, thread, events->short_waits, &(struct wait_end){ .time_ns = time_ns, .cpu = CPU_UNKNOWN });
}
