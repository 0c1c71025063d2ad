#include "record/waits/switch_log.h"

#include "base/memory_budget.h"
#include "linux/clock.h"
#include "record/waits/cut_schedule.h"
#include "record/waits/sources.h"
#include "record/waits/stack_reads.h"

#define SWEEP_INTERVAL_NS (20 * NS_PER_MS)

struct pending_record {
	struct switch_record record;
	size_t order;
	struct observation *stack;
	size_t stack_size;
	struct stack_read *read; // If set, this entry is a finished stack read and not a switch.
};

struct thread_log {
	struct thread *thread; // A counted reference.
	uint32_t kernel_tid;
	unsigned cpu;
	struct thread_wait wait;
	uint64_t written_ns; // The time up to which the wait has been written in pieces.
	bool has_reason;
	bool is_assumed; // No switch was seen, and /proc has yet to say whether it is blocked.
	bool was_read;	 // A read of its stack was started during this wait.
	struct observation *stack;
	size_t stack_size;
	struct short_waits short_waits;
	uint64_t short_waits_due_ns;
};

struct switch_log {
	const struct source_context *context;
	pid_t own_pid;
	struct wait_events events;
	struct stack_reads reads;
	struct cut_schedule cuts;
	struct map threads, by_kernel_tid;
	size_t stack_bytes;
	uint64_t end_ns, swept_ns, stackless_waits;
	struct pending_record *records;
	size_t count, capacity;
};

static struct pending_record *queue_record(struct switch_log *log, const struct switch_record *record)
{
	struct pending_record *pending = ARRAY_PUSH(log->records, log->count, log->capacity);
	*pending = (struct pending_record){ .record = *record, .order = log->count };
	if (record->capture)
		pending->stack =
			observation_copy(&(struct observation){ .capture = record->capture }, &pending->stack_size);
	return pending;
}

static void queue_finished_read(void *context, struct stack_read *read)
{
	struct switch_record record = { .time_ns = read->job.finished_ns,
					.capture = read->capture.has_registers ? &read->capture : NULL };
	queue_record(context, &record)->read = read;
}

struct switch_log *switch_log_create(const struct source_context *context)
{
	struct switch_log *log = xmalloc(sizeof(*log));
	*log = (struct switch_log){
		.context = context,
		.own_pid = getpid(),
		.end_ns = UINT64_MAX,
		.cuts = { .settings = context->settings, .start_ns = &context->summary->gaps.start_ns },
		.reads = { .jobs = pipeline_model(context->pipeline)->jobs,
			   .gaps = &context->summary->gaps,
			   .done = queue_finished_read,
			   .context = log },
	};
	wait_events_init(&log->events, context);
	return log;
}

static void drop_stack(struct switch_log *log, struct thread_log *entry)
{
	free(TAKE(entry->stack));
	log->stack_bytes -= entry->stack_size;
	entry->stack_size = 0;
}

static void keep_stack(struct switch_log *log, struct thread_log *entry, struct pending_record *pending)
{
	drop_stack(log, entry);
	if (!memory_share_holds(MEMORY_HELD_STACKS, log->stack_bytes + pending->stack_size))
		return;
	entry->stack = TAKE(pending->stack);
	entry->stack_size = pending->stack_size;
	log->stack_bytes += pending->stack_size;
}

static void clear_wait(struct switch_log *log, struct thread_log *entry)
{
	drop_stack(log, entry);
	entry->wait = (struct thread_wait){ 0 };
	entry->has_reason = entry->is_assumed = entry->was_read = false;
}

static void destroy_entry(struct switch_log *log, struct thread_log *entry)
{
	if (map_get(&log->by_kernel_tid, entry->kernel_tid) == entry)
		map_remove(&log->by_kernel_tid, entry->kernel_tid);
	drop_stack(log, entry);
	thread_unref(entry->thread);
	free(entry);
}

static void free_pending(struct switch_log *log)
{
	for (size_t i = 0; i < log->count; i++) {
		free(log->records[i].stack);
		stack_read_destroy(log->records[i].read);
	}
	log->count = 0;
}

void switch_log_destroy(struct switch_log *log)
{
	if (!log)
		return;
	stack_reads_cancel(&log->reads);
	free_pending(log);
	free(log->records);
	struct thread_log *entry;
	MAP_FOR_EACH(entry, &log->threads)
		destroy_entry(log, entry);
	map_free(&log->threads);
	map_free(&log->by_kernel_tid);
	wait_events_free(&log->events);
	free(log);
}

static void report_totals(struct switch_log *log, struct thread_log *entry, uint64_t time_ns)
{
	time_ns = MIN(time_ns, entry->thread->exited_ns ?: UINT64_MAX);
	wait_events_add_short(&log->events, entry->thread, &entry->short_waits, time_ns);
	entry->short_waits = (struct short_waits){ 0 };
}

// Returns NULL for a thread that is not recorded, or is exiting.
static struct thread_log *entry_of(struct switch_log *log, pid_t pid, pid_t tid, uint64_t time_ns)
{
	struct thread *thread =
		pid == log->own_pid || tid <= 0 ? NULL : pipeline_thread(log->context->pipeline, pid, tid, time_ns);
	if (!thread || (thread->exited_ns && thread->exited_ns <= time_ns))
		return NULL;
	struct thread_log *entry = map_get(&log->threads, tid);
	if (entry && entry->thread == thread)
		return entry;
	if (entry) { // An exec, or the id has gone to another thread.
		report_totals(log, entry, time_ns);
		destroy_entry(log, entry);
	}
	entry = xcalloc(1, sizeof(*entry));
	entry->thread = thread_ref(thread);
	map_put(&log->threads, tid, entry);
	return entry;
}

static void read_stack(struct switch_log *log, struct thread_log *entry)
{
	entry->was_read = true;
	stack_reads_from_proc(&log->reads, entry->thread->process->pid, entry->thread->tid);
}

void switch_log_start(struct switch_log *log, uint64_t now_ns)
{
	const struct targets *targets = log->context->targets;
	size_t count = targets->count;
	CLEANUP(freep) pid_t *all = targets->machine ? proc_list_processes(&count) : NULL;
	for (size_t i = 0; i < count; i++) {
		pid_t pid = targets->machine ? all[i] : targets->pids[i];
		size_t thread_count;
		CLEANUP(freep) pid_t *tids = proc_list_threads(pid, &thread_count);
		for (size_t t = 0; t < thread_count; t++) {
			struct thread_log *entry = entry_of(log, pid, tids[t], now_ns);
			if (!entry)
				continue;
			entry->wait = (struct thread_wait){ .start_ns = now_ns, .kind = WAIT_SLEEPING };
			entry->is_assumed = true;
			read_stack(log, entry);
		}
	}
}

void switch_log_add(struct switch_log *log, const struct switch_record *record)
{
	// Any process may wake a recorded thread.
	if (record->type == SWITCH_WAKING ||
	    (record->pid > 0 && record->pid != log->own_pid &&
	     model_process(pipeline_model(log->context->pipeline), record->pid, record->time_ns)->selected))
		queue_record(log, record);
}

static void add_wait(struct switch_log *log, struct thread_log *entry, uint64_t time_ns, bool is_ongoing)
{
	struct wait_end end = { time_ns, entry->cpu, entry->stack ? entry->stack->capture : NULL, entry->written_ns,
				is_ongoing };
	log->stackless_waits += !entry->stack && entry->written_ns <= entry->wait.start_ns;
	wait_events_add(&log->events, entry->thread, &entry->wait, &end);
}

static void end_wait(struct switch_log *log, struct thread_log *entry, uint64_t time_ns, bool is_ongoing)
{
	uint64_t length_ns = time_ns - entry->wait.start_ns;
	if (length_ns >= log->context->settings->off_cpu_min_ns) {
		add_wait(log, entry, time_ns, is_ongoing);
		return;
	}
	if (!entry->short_waits.count++)
		entry->short_waits_due_ns = time_ns + SHORT_WAITS_INTERVAL_NS;
	entry->short_waits.total_ns += length_ns;
}

static void apply_reason(struct switch_log *log, struct thread_log *entry, const struct switch_record *record)
{
	if (!entry->kernel_tid) {
		entry->kernel_tid = record->kernel_tid;
		map_put(&log->by_kernel_tid, record->kernel_tid, entry);
	}
	entry->has_reason = true;
	entry->wait.kind = record->kind;
	if (record->kind == WAIT_PREEMPTED)
		entry->wait.other = record->other;
}

static void apply_out(struct thread_log *entry, const struct switch_record *record)
{
	struct thread_wait *wait = &entry->wait;
	wait->start_ns = record->time_ns;
	entry->cpu = record->cpu;
	entry->is_assumed = entry->was_read = false;
	if (!entry->has_reason)
		wait->kind = record->kind;
	if (wait->kind != WAIT_PREEMPTED)
		return;
	wait->other.pid = record->other.pid;
	wait->other.tid = record->other.tid;
	if ((pid_t)record->other.pid <= 0 || (pid_t)record->other.tid <= 0)
		wait->other = (struct other_task){ 0 };
}

static void apply_waking(struct switch_log *log, const struct switch_record *record)
{
	struct thread_log *entry = map_get(&log->by_kernel_tid, record->kernel_tid);
	if (!entry || (entry->wait.start_ns && entry->wait.kind == WAIT_PREEMPTED))
		return;
	struct thread_wait *wait = &entry->wait;
	wait->runnable_ns = record->time_ns;
	wait->other = (struct other_task){ 0 };
	if (record->pid <= 0 || record->tid <= 0)
		return;
	struct process *process = model_process(pipeline_model(log->context->pipeline), record->pid, record->time_ns);
	wait->other = (struct other_task){ .pid = record->pid, .tid = record->tid };
	memcpy(wait->other.name, process_thread(process, record->tid)->name, sizeof(wait->other.name));
}

// The read counts only if one wait has lasted from its start to its end.
static void apply_read(struct switch_log *log, struct pending_record *pending)
{
	struct thread_log *entry = map_get(&log->threads, pending->read->tid);
	if (!entry || !entry->wait.start_ns || entry->wait.start_ns > pending->read->job.started_ns)
		return;
	if (entry->is_assumed && !pending->read->is_blocked)
		clear_wait(log, entry);
	else if (!entry->stack)
		keep_stack(log, entry, pending);
	entry->is_assumed = false;
}

static void apply_switch(struct switch_log *log, struct pending_record *pending)
{
	const struct switch_record *record = &pending->record;
	struct thread_log *entry = entry_of(log, record->pid, record->tid, record->time_ns);
	if (!entry)
		return;
	if (record->type == SWITCH_IN) {
		entry->cpu = record->cpu;
		uint64_t time_ns = MIN(record->time_ns, log->end_ns);
		if (entry->wait.start_ns && entry->wait.start_ns <= time_ns)
			end_wait(log, entry, time_ns, record->time_ns > time_ns);
		clear_wait(log, entry);
		return;
	}
	if (entry->wait.start_ns) // It is running, so the wait was only assumed, or its end was lost.
		clear_wait(log, entry);
	if (record->type == SWITCH_REASON)
		apply_reason(log, entry, record);
	else if (record->type == SWITCH_STACK)
		keep_stack(log, entry, pending);
	else
		apply_out(entry, record);
}

static int compare_pending(const void *left, const void *right)
{
	const struct pending_record *a = left, *b = right;
	if (a->record.time_ns != b->record.time_ns)
		return a->record.time_ns < b->record.time_ns ? -1 : 1;
	return a->order < b->order ? -1 : 1;
}

static bool has_gone(const struct thread *thread)
{
	return thread->exited_ns || thread->process->end_ns;
}

static void sweep(struct switch_log *log, uint64_t now_ns)
{
	CLEANUP(freep) pid_t *gone = NULL;
	size_t count = 0, capacity = 0;
	struct thread_log *entry;
	MAP_FOR_EACH(entry, &log->threads) {
		if (has_gone(entry->thread) || now_ns >= entry->short_waits_due_ns)
			report_totals(log, entry, now_ns);
		if (has_gone(entry->thread))
			*ARRAY_PUSH(gone, count, capacity) = entry->thread->tid;
		else if (entry->wait.start_ns && !entry->stack && !entry->was_read)
			read_stack(log, entry);
	}
	for (size_t i = 0; i < count; i++)
		destroy_entry(log, map_remove(&log->threads, gone[i]));
	log->swept_ns = now_ns;
}

static void cut_long_waits(struct switch_log *log)
{
	struct thread_log *entry;
	MAP_FOR_EACH(entry, &log->threads) {
		if (entry->is_assumed || has_gone(entry->thread) ||
		    !cut_schedule_admit(&log->cuts, entry->wait.start_ns))
			continue;
		uint64_t end_ns = cut_schedule_part_end(&log->cuts, entry->wait.start_ns, entry->written_ns, true);
		if (!end_ns)
			continue;
		add_wait(log, entry, end_ns, true);
		entry->written_ns = end_ns;
	}
}

void switch_log_apply(struct switch_log *log, uint64_t until_ns)
{
	if (log->count)
		qsort(log->records, log->count, sizeof(*log->records), compare_pending);
	for (size_t i = 0; i < log->count; i++) {
		struct pending_record *pending = &log->records[i];
		if (pending->read)
			apply_read(log, pending);
		else if (pending->record.type == SWITCH_WAKING)
			apply_waking(log, &pending->record);
		else
			apply_switch(log, pending);
	}
	free_pending(log);
	if (until_ns >= log->swept_ns + SWEEP_INTERVAL_NS && until_ns < log->end_ns)
		sweep(log, until_ns);
	if (until_ns < log->end_ns && cut_schedule_begin(&log->cuts, until_ns))
		cut_long_waits(log);
}

bool switch_log_is_reading(const struct switch_log *log)
{
	return !LIST_EMPTY(&log->reads.unfinished);
}

void switch_log_end(struct switch_log *log, uint64_t end_ns)
{
	log->end_ns = end_ns;
}

void switch_log_finish(struct switch_log *log)
{
	uint64_t end_ns = log->end_ns;
	struct thread_log *entry;
	MAP_FOR_EACH(entry, &log->threads) {
		bool is_open = entry->wait.start_ns && entry->wait.start_ns < end_ns && !has_gone(entry->thread);
		if (is_open && entry->is_assumed)
			pipeline_add_lost(log->context->pipeline, SOURCE_WAITS, LOST_IN_RECORDER, 1);
		else if (is_open)
			end_wait(log, entry, end_ns, true);
		report_totals(log, entry, end_ns);
	}
	if (log->stackless_waits)
		gaps_add(&log->context->summary->gaps,
			 &(struct gap){ .kind = GAP_WAITS_WITHOUT_STACKS, .count = log->stackless_waits });
}
