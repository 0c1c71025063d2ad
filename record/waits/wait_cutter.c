#include "record/waits/wait_cutter.h"

#include "base/memory_budget.h"
#include "linux/bpf_captures.h"
#include "record/waits/cut_schedule.h"
#include "record/waits/sources.h"
#include "record/waits/stack_reads.h"

struct blocked_thread {
	uint64_t listed_ns, written_ns;
	uint64_t start_ns;	   // The start of the wait that the next three members belong to.
	uint64_t reading_since_ns; // 0 unless a job is copying the stack.
	struct stack_read *read;
	size_t stack_bytes;
};

struct wait_cutter {
	const struct source_context *context;
	struct wait_events *events;
	struct cut_schedule schedule;
	struct map threads; // By tid.
	struct stack_reads reads;
	size_t stack_bytes;
};

static void handle_stack(void *context, struct stack_read *read)
{
	struct blocked_thread *blocked = map_get(&((struct wait_cutter *)context)->threads, read->tid);
	blocked->read = read;
	blocked->reading_since_ns = 0;
}

struct wait_cutter *wait_cutter_create(const struct source_context *context, struct wait_events *events)
{
	struct wait_cutter *cutter = xmalloc(sizeof(*cutter));
	*cutter = (struct wait_cutter){
		.context = context,
		.events = events,
		.schedule = { .settings = context->settings, .start_ns = &context->summary->gaps.start_ns },
		.reads = { .jobs = pipeline_model(context->pipeline)->jobs,
			   .gaps = &context->summary->gaps,
			   .done = handle_stack,
			   .context = cutter },
	};
	return cutter;
}

static void drop_stack(struct wait_cutter *cutter, struct blocked_thread *blocked)
{
	stack_read_destroy(TAKE(blocked->read));
	cutter->stack_bytes -= blocked->stack_bytes;
	blocked->stack_bytes = 0;
}

void wait_cutter_stop(struct wait_cutter *cutter)
{
	stack_reads_cancel(&cutter->reads);
	struct blocked_thread *blocked;
	MAP_FOR_EACH(blocked, &cutter->threads)
		drop_stack(cutter, blocked);
}

void wait_cutter_destroy(struct wait_cutter *cutter)
{
	wait_cutter_stop(cutter);
	struct blocked_thread *blocked;
	MAP_FOR_EACH(blocked, &cutter->threads)
		free(blocked);
	map_free(&cutter->threads);
	free(cutter);
}

static void read_stack(struct wait_cutter *cutter, struct blocked_thread *blocked, const struct thread *thread,
		       const struct open_wait_record *listed, const struct capture *capture)
{
	drop_stack(cutter, blocked);
	blocked->start_ns = listed->record.wait.start_ns;
	if (!capture->stack_size || !memory_share_holds(MEMORY_HELD_STACKS, cutter->stack_bytes + capture->stack_size))
		return;
	blocked->reading_since_ns = blocked->listed_ns;
	blocked->stack_bytes = capture->stack_size;
	cutter->stack_bytes += capture->stack_size;
	stack_reads_from_capture(&cutter->reads, &listed->managed, thread->process->runtime.is_dotnet, capture);
}

// The capture is the listed one, which lacks the bytes of the stack.
static void write_piece(struct wait_cutter *cutter, struct blocked_thread *blocked, struct thread *thread,
			const struct wait_record *record, struct capture *capture, uint64_t end_ns)
{
	const struct stack_read *read = blocked->start_ns == record->wait.start_ns ? blocked->read : NULL;
	capture->has_activity_id = read && read->capture.has_activity_id;
	if (read)
		memcpy(capture->activity_id, read->capture.activity_id, sizeof(capture->activity_id));
	capture->stack = read ? read->capture.stack : NULL;
	capture->stack_size = read ? read->capture.stack_size : 0;
	capture->stack_complete = read && read->capture.stack_complete;
	struct wait_end end = { end_ns, record->capture.header.cpu, capture, blocked->written_ns, true };
	wait_events_add_lock(cutter->events, thread, read, end.time_ns);
	wait_events_add(cutter->events, thread, &record->wait, &end);
	blocked->written_ns = end.time_ns;
}

static void handle_listed(void *context, const struct bpf_record_header *header)
{
	struct wait_cutter *cutter = context;
	const struct open_wait_record *listed = (const struct open_wait_record *)header;
	const struct wait_record *record = &listed->record;
	uint64_t now_ns = cutter->schedule.last_ns;
	if (!cut_schedule_admit(&cutter->schedule, record->wait.start_ns))
		return;
	struct thread *thread = wait_events_listed_thread(cutter->events, listed, now_ns);
	if (!thread)
		return;
	struct blocked_thread *blocked = map_get(&cutter->threads, header->tid);
	if (!blocked)
		map_put(&cutter->threads, header->tid, blocked = xcalloc(1, sizeof(*blocked)));
	blocked->listed_ns = now_ns;

	struct capture capture;
	capture_from_record(&record->capture, listed->kernel_frames, &capture);
	bool is_new = !blocked->reading_since_ns && blocked->start_ns != record->wait.start_ns;
	if (is_new)
		read_stack(cutter, blocked, thread, listed, &capture);
	bool is_ready = !is_new && (!blocked->reading_since_ns || now_ns > blocked->reading_since_ns + JOB_PATIENCE_NS);
	uint64_t end_ns =
		cut_schedule_part_end(&cutter->schedule, record->wait.start_ns, blocked->written_ns, is_ready);
	if (end_ns)
		write_piece(cutter, blocked, thread, record, &capture, end_ns);
}

// Forgets the threads that the previous cut did not list. The ends of their waits have been drained by now.
static void forget_resumed(struct wait_cutter *cutter, uint64_t previous_cut_ns)
{
	CLEANUP(freep) pid_t *resumed = NULL;
	size_t count = 0, capacity = 0;
	struct blocked_thread *blocked;
	MAP_FOR_EACH(blocked, &cutter->threads)
		if (blocked->listed_ns < previous_cut_ns && !blocked->reading_since_ns)
			*ARRAY_PUSH(resumed, count, capacity) = MAP_KEY(blocked, &cutter->threads);
	for (size_t i = 0; i < count; i++) {
		blocked = map_remove(&cutter->threads, resumed[i]);
		drop_stack(cutter, blocked);
		free(blocked);
	}
}

void wait_cutter_cut(struct wait_cutter *cutter, struct bpf_waits *programs, uint64_t now_ns)
{
	uint64_t previous_cut_ns = cutter->schedule.last_ns;
	if (!cut_schedule_begin(&cutter->schedule, now_ns))
		return;
	struct error err;
	int rc = bpf_waits_list_open(programs, handle_listed, cutter, &err);
	if (rc == 0)
		forget_resumed(cutter, previous_cut_ns);
	else
		gaps_add_error(&cutter->context->summary->gaps, GAP_DUMP_LACKS_OPEN_WAITS, rc, &err);
}

uint64_t wait_cutter_written_ns(const struct wait_cutter *cutter, pid_t tid)
{
	const struct blocked_thread *blocked = map_get(&cutter->threads, tid);
	return blocked ? blocked->written_ns : 0;
}
