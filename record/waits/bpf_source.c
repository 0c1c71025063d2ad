// Waits from the BPF programs.
//
// At the end, a task iterator lists the waits that are still open, and jobs copy their stacks. The programs run on
// meanwhile, so a thread that resumes sends its own record, which takes the place of the listed one. Any other thread
// has not run, and the copy of its stack is true.
#include <sys/utsname.h>

#include "base/memory_budget.h"
#include "linux/bpf_captures.h"
#include "linux/bpf_waits.h"
#include "linux/clock.h"
#include "linux/kernel_version.h"
#include "record/waits/sources.h"
#include "record/waits/stack_reads.h"
#include "record/waits/wait_cutter.h"
#include "record/waits/wait_events.h"

#define MIN_THREAD_ROOM 16384

struct open_wait {
	struct open_wait_record listed;
	struct stack_read *read; // NULL until the copy of the stack is done.
};

struct bpf_wait_source {
	struct event_source source;
	const struct source_context *context;
	struct bpf_waits *programs; // NULL once all is reported.
	struct told_count skipped;
	struct wait_events events;
	struct wait_cutter *cutter;
	uint64_t sampled_ns; // When the last sampled wait of this round began, or 0.

	uint64_t end_ns;       // 0 until the stop.
	uint64_t listed_ns;    // When the iterator had finished.
	struct map open_waits; // By tid.
	struct stack_reads reads;
	size_t stack_bytes;
};

static struct thread *thread_of(struct bpf_wait_source *source, const struct bpf_record_header *header,
				uint64_t time_ns)
{
	return pipeline_thread(source->context->pipeline, header->pid, header->tid, time_ns);
}

static uint64_t time_of(const struct bpf_wait_source *source, const struct bpf_record_header *header)
{
	return source->end_ns ? MIN(header->time_ns, source->end_ns) : header->time_ns;
}

// BPF sends only long waits, but the end of the recording can cut one short.
static void add_wait(struct bpf_wait_source *source, const struct wait_record *record, const struct capture *capture)
{
	const struct bpf_record_header *header = &record->capture.header;
	struct wait_end end = { time_of(source, header), header->cpu, capture,
				wait_cutter_written_ns(source->cutter, header->tid),
				source->end_ns && header->time_ns >= source->end_ns };
	struct thread *thread = thread_of(source, header, end.time_ns);
	if (!thread || record->wait.start_ns > end.time_ns)
		return;
	uint64_t length_ns = end.time_ns - record->wait.start_ns;
	if (length_ns < source->context->settings->off_cpu_min_ns)
		wait_events_add_short(&source->events, thread, &(struct short_waits){ 1, length_ns }, end.time_ns);
	else
		wait_events_add(&source->events, thread, &record->wait, &end);
}

static void add_totals(struct bpf_wait_source *source, const struct bpf_record_header *header,
		       const struct short_waits *totals)
{
	struct thread *thread = thread_of(source, header, time_of(source, header));
	if (thread)
		wait_events_add_short(&source->events, thread, totals, time_of(source, header));
}

static void handle_record(void *context, const struct bpf_record_header *header)
{
	struct bpf_wait_source *source = context;
	struct open_wait *open = map_get(&source->open_waits, header->tid);
	if (header->type == RECORD_WAIT) {
		const struct wait_record *record = (const struct wait_record *)header;
		if (open && open->listed.record.wait.start_ns == record->wait.start_ns)
			open->listed.record.wait.start_ns = 0;
		if (record->wait.is_sampled)
			source->sampled_ns = record->wait.start_ns;
		if (record->wait.kind == WAIT_DISK)
			source->context->kernel->disk_wait_ns = header->time_ns;
		struct capture capture;
		capture_from_record(&record->capture, record + 1, &capture);
		size_t skipped = MIN(record->tracing_frames, capture.kernel_frame_count);
		capture.kernel_frames = (const uint64_t *)capture.kernel_frames + skipped;
		capture.kernel_frame_count -= skipped;
		add_wait(source, record, &capture);
		return;
	}
	if (open && header->time_ns >= source->end_ns)
		open->listed.short_waits.count = 0;
	add_totals(source, header, &((const struct short_waits_record *)header)->totals);
}

static void handle_listed(void *context, const struct bpf_record_header *header)
{
	struct bpf_wait_source *source = context;
	struct open_wait *open = xcalloc(1, sizeof(*open));
	open->listed = *(const struct open_wait_record *)header;
	free(map_put(&source->open_waits, header->tid, open));
}

static void handle_stack(void *context, struct stack_read *read)
{
	struct open_wait *open = map_get(&((struct bpf_wait_source *)context)->open_waits, read->tid);
	open->read = read;
}

// Starts the jobs that an open wait needs: the scan of its process and the copy of its stack.
static void prepare_open_wait(struct bpf_wait_source *source, const struct open_wait_record *listed)
{
	const struct thread *thread = wait_events_listed_thread(&source->events, listed, source->end_ns);
	if (!thread)
		return;
	struct capture capture;
	capture_from_record(&listed->record.capture, listed->kernel_frames, &capture);
	if (!listed->record.wait.start_ns || !capture.stack_size ||
	    !memory_share_holds(MEMORY_HELD_STACKS, source->stack_bytes + capture.stack_size))
		return;
	source->stack_bytes += capture.stack_size;
	stack_reads_from_capture(&source->reads, &listed->managed, thread->process->runtime.is_dotnet, &capture);
}

static void list_open_waits(struct bpf_wait_source *source)
{
	struct error err;
	int rc = bpf_waits_list_open(source->programs, handle_listed, source, &err);
	if (rc < 0)
		gaps_add_error(&source->context->summary->gaps, GAP_OPEN_WAITS_NOT_LISTED, rc, &err);
	source->listed_ns = clock_now_ns();
	const struct open_wait *open;
	MAP_FOR_EACH(open, &source->open_waits)
		prepare_open_wait(source, &open->listed);
}

// Returns false if the wait lacks its user stack.
static bool report_open_wait(struct bpf_wait_source *source, const struct open_wait *open)
{
	const struct wait_record *record = &open->listed.record;
	add_totals(source, &record->capture.header, &open->listed.short_waits);
	if (!record->wait.start_ns)
		return true;
	struct capture capture;
	capture_from_record(&record->capture, open->listed.kernel_frames, &capture);
	capture.stack_size = 0;
	capture.stack_complete = false;
	struct thread *thread = thread_of(source, &record->capture.header, source->end_ns);
	if (thread)
		wait_events_add_lock(&source->events, thread, open->read, source->end_ns);
	add_wait(source, record, open->read ? &open->read->capture : &capture);
	return !record->capture.stack_size || (open->read && open->read->capture.stack_size);
}

static void close_programs(struct bpf_wait_source *source)
{
	bpf_waits_destroy(TAKE(source->programs));
	stack_reads_cancel(&source->reads);
	struct open_wait *open;
	MAP_FOR_EACH(open, &source->open_waits) {
		stack_read_destroy(open->read);
		free(open);
	}
	map_free(&source->open_waits);
}

static void report_open_waits(struct bpf_wait_source *source)
{
	size_t unread = 0;
	const struct open_wait *open;
	MAP_FOR_EACH(open, &source->open_waits)
		unread += !report_open_wait(source, open);
	if (unread)
		gaps_add(&source->context->summary->gaps,
			 &(struct gap){ .kind = GAP_OPEN_WAITS_TRUNCATED, .count = unread });
	close_programs(source);
}

static void drain(struct event_source *base, uint64_t until_ns)
{
	struct bpf_wait_source *source = (struct bpf_wait_source *)base;
	if (!source->programs)
		return;
	// List the open waits here rather than in stop, because the model must first know every listed process.
	if (source->end_ns && !source->listed_ns)
		list_open_waits(source);
	uint64_t lost = bpf_waits_drain(source->programs, until_ns, handle_record, source);
	pipeline_add_lost(source->context->pipeline, SOURCE_WAITS, LOST_IN_KERNEL, lost);
	if (source->sampled_ns)
		gaps_add(&source->context->summary->gaps, &(struct gap){ .kind = GAP_WAITS_SAMPLED,
									 .from_ns = source->sampled_ns,
									 .until_ns = until_ns });
	source->sampled_ns = 0;
	if (bpf_waits_have_lacked_room(source->programs))
		gaps_add(&source->context->summary->gaps, &(struct gap){ .kind = GAP_WAITS_OF_TOO_MANY_THREADS });
	if (!source->end_ns)
		wait_cutter_cut(source->cutter, source->programs, until_ns);
	if (source->listed_ns && until_ns > source->listed_ns &&
	    (LIST_EMPTY(&source->reads.unfinished) || until_ns > source->listed_ns + STACK_READ_TIMEOUT_NS))
		report_open_waits(source);
}

static int start(struct event_source *base, struct error *err)
{
	(void)err;
	bpf_waits_start(((struct bpf_wait_source *)base)->programs, clock_now_ns());
	return 0;
}

static void stop(struct event_source *base)
{
	struct bpf_wait_source *source = (struct bpf_wait_source *)base;
	source->end_ns = clock_now_ns();
	bpf_waits_end(source->programs, source->end_ns);
	wait_cutter_stop(source->cutter);
}

static void add_gaps(struct event_source *base, uint64_t until_ns)
{
	struct bpf_wait_source *source = (struct bpf_wait_source *)base;
	gaps_add_growth(&source->context->summary->gaps, GAP_BPF_PROGRAMS_SKIPPED, &source->skipped,
			bpf_waits_count_skipped(source->programs), until_ns);
}

static bool has_stopped(struct event_source *base)
{
	return !((struct bpf_wait_source *)base)->programs;
}

static int restore_cpu(struct event_source *base, const struct perf_scope *scope, struct error *err)
{
	return bpf_waits_add_cpu(((struct bpf_wait_source *)base)->programs, scope->cpus->items[0], err);
}

static void destroy(struct event_source *base)
{
	struct bpf_wait_source *source = (struct bpf_wait_source *)base;
	close_programs(source);
	wait_cutter_destroy(source->cutter);
	wait_events_free(&source->events);
	free(source);
}

// For how many threads room must be set aside; 0 if the programs may allocate as they go.
static size_t choose_max_threads(const struct targets *targets)
{
	struct utsname kernel;
	if (uname(&kernel) == 0 && task_storage_is_safe(kernel.release, kernel.version))
		return 0;
	size_t count = 0;
	if (targets->machine)
		count = proc_count_machine_threads();
	else
		free(targets_list_threads(targets, &count));
	return MAX(2 * count, MIN_THREAD_ROOM);
}

int bpf_wait_source_create(const struct source_context *context, struct event_source **ret, struct error *err)
{
	struct bpf_wait_settings settings = { .programs = context->kernel->bpf,
					      .cpus = &context->kernel->online,
					      .shortest_ns = context->settings->off_cpu_min_ns,
					      .samples_floods = context->settings->samples_waits,
					      .ring_size = context->kernel->bpf_wait_ring_size,
					      .max_threads = choose_max_threads(context->targets),
					      .wake_fd = context->wake_fd };
	struct bpf_waits *programs;
	int rc = bpf_waits_create(&settings, &programs, err);
	if (rc < 0)
		return rc;
	struct bpf_wait_source *source = xmalloc(sizeof(*source));
	*source = (struct bpf_wait_source){
		.source = { .start = start,
			    .drain = drain,
			    .restore_cpu = restore_cpu,
			    .add_gaps = add_gaps,
			    .stop = stop,
			    .has_stopped = has_stopped,
			    .destroy = destroy },
		.context = context,
		.programs = programs,
		.reads = { .jobs = pipeline_model(context->pipeline)->jobs,
			   .gaps = &context->summary->gaps,
			   .done = handle_stack,
			   .context = source },
	};
	wait_events_init(&source->events, context);
	source->cutter = wait_cutter_create(context, &source->events);
	*ret = &source->source;
	return 0;
}
