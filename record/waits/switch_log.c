#include "record/waits/switch_log.h"

#include "linux/clock.h"
#include "record/waits/cut_schedule.h"
#include "record/waits/sources.h"
#include "record/waits/stack_reads.h"

#define SWEEP_INTERVAL_NS (20 * NS_PER_MS)

struct held_step {
	struct switch_step step;
	size_t order;
	struct observation *stack;
	size_t stack_size;
	struct stack_read *read; // If set, this is no switch but the news that the read is done.
};

struct thread_log {
	struct thread *thread; // A counted reference.
	uint32_t kernel_tid;
	unsigned cpu;
	struct wait wait;
	uint64_t written_ns; // Up to when it is written in pieces.
	bool has_reason;
	bool is_assumed; // No switch was seen, and /proc has yet to say whether it is blocked.
	bool was_read;	 // During this wait.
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
	struct held_step *steps;
	size_t count, capacity;
};

static struct held_step *hold(struct switch_log *log, const struct switch_step *step)
{
	struct held_step *held = ARRAY_PUSH(log->steps, log->count, log->capacity);
	*held = (struct held_step){ .step = *step, .order = log->count };
	if (step->capture)
		held->stack = observation_copy(&(struct observation){ .capture = step->capture }, &held->stack_size);
	return held;
}

static void hold_read(void *context, struct stack_read *read)
{
	struct switch_step step = { .time_ns = read->job.finished_ns,
				    .capture = read->capture.has_registers ? &read->capture : NULL };
	hold(context, &step)->read = read;
}

struct switch_log *switch_log_create(const struct source_context *context)
{
	struct switch_log *log = xmalloc(sizeof(*log));
	*log = (struct switch_log){
		.context = context,
		.own_pid = getpid(),
		.end_ns = UINT64_MAX,
		.cuts = { .settings = context->settings },
		.reads = { .jobs = pipeline_model(context->pipeline)->jobs, .done = hold_read, .context = log },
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

static void take_stack(struct switch_log *log, struct thread_log *entry, struct held_step *held)
{
	drop_stack(log, entry);
	if (log->stack_bytes + held->stack_size > MAX_HELD_STACK_BYTES)
		return;
	entry->stack = TAKE(held->stack);
	entry->stack_size = held->stack_size;
	log->stack_bytes += held->stack_size;
}

static void clear_wait(struct switch_log *log, struct thread_log *entry)
{
	drop_stack(log, entry);
	entry->wait = (struct wait){ 0 };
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

static void release_steps(struct switch_log *log)
{
	for (size_t i = 0; i < log->count; i++) {
		free(log->steps[i].stack);
		stack_read_destroy(log->steps[i].read);
	}
	log->count = 0;
}

void switch_log_destroy(struct switch_log *log)
{
	if (!log)
		return;
	stack_reads_abandon(&log->reads);
	release_steps(log);
	free(log->steps);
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

// NULL for a thread that is not recorded, or is exiting.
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
	stack_reads_find(&log->reads, entry->thread->process->pid, entry->thread->tid);
}

static void assume_blocked(struct switch_log *log, pid_t pid, uint64_t now_ns)
{
	size_t count;
	CLEANUP(freep) pid_t *tids = proc_list_threads(pid, &count);
	for (size_t i = 0; i < count; i++) {
		struct thread_log *entry = entry_of(log, pid, tids[i], now_ns);
		if (!entry)
			continue;
		entry->wait = (struct wait){ .start_ns = now_ns, .kind = WAIT_SLEEPING };
		entry->is_assumed = true;
		read_stack(log, entry);
	}
}

void switch_log_start(struct switch_log *log, uint64_t now_ns)
{
	const struct targets *targets = log->context->targets;
	size_t count = targets->count;
	CLEANUP(freep) pid_t *all = targets->machine ? proc_list_processes(&count) : NULL;
	for (size_t i = 0; i < count; i++)
		assume_blocked(log, targets->machine ? all[i] : targets->pids[i], now_ns);
}

void switch_log_add(struct switch_log *log, const struct switch_step *step)
{
	bool is_about_itself = step->type != STEP_WAKING;
	if (!is_about_itself ||
	    (step->pid > 0 && step->pid != log->own_pid &&
	     model_process(pipeline_model(log->context->pipeline), step->pid, step->time_ns)->selected))
		hold(log, step);
}

static void end_wait(struct switch_log *log, struct thread_log *entry, uint64_t time_ns)
{
	uint64_t length_ns = time_ns - entry->wait.start_ns;
	if (length_ns >= log->context->settings->off_cpu_min_ns) {
		struct wait_end end = { time_ns, entry->cpu, entry->stack ? entry->stack->capture : NULL,
					entry->written_ns };
		log->stackless_waits += !entry->stack;
		wait_events_add(&log->events, entry->thread, &entry->wait, &end);
		return;
	}
	if (!entry->short_waits.count++)
		entry->short_waits_due_ns = time_ns + SHORT_WAITS_INTERVAL_NS;
	entry->short_waits.total_ns += length_ns;
}

static void apply_reason(struct switch_log *log, struct thread_log *entry, const struct switch_step *step)
{
	if (!entry->kernel_tid) {
		entry->kernel_tid = step->kernel_tid;
		map_put(&log->by_kernel_tid, step->kernel_tid, entry);
	}
	entry->has_reason = true;
	entry->wait.kind = step->kind;
	if (step->kind == WAIT_PREEMPTED)
		entry->wait.other = step->other;
}

static void apply_out(struct thread_log *entry, const struct switch_step *step)
{
	struct wait *wait = &entry->wait;
	wait->start_ns = step->time_ns;
	entry->cpu = step->cpu;
	entry->is_assumed = entry->was_read = false;
	if (!entry->has_reason)
		wait->kind = step->kind;
	if (wait->kind != WAIT_PREEMPTED)
		return;
	wait->other.pid = step->other.pid;
	wait->other.tid = step->other.tid;
	if ((pid_t)step->other.pid <= 0 || (pid_t)step->other.tid <= 0)
		wait->other = (struct other_task){ 0 };
}

static void apply_waking(struct switch_log *log, const struct switch_step *step)
{
	struct thread_log *entry = map_get(&log->by_kernel_tid, step->kernel_tid);
	if (!entry || (entry->wait.start_ns && entry->wait.kind == WAIT_PREEMPTED))
		return;
	struct wait *wait = &entry->wait;
	wait->runnable_ns = step->time_ns;
	wait->other = (struct other_task){ 0 };
	if (step->pid <= 0 || step->tid <= 0)
		return;
	struct process *process = model_process(pipeline_model(log->context->pipeline), step->pid, step->time_ns);
	wait->other = (struct other_task){ .pid = step->pid, .tid = step->tid };
	memcpy(wait->other.name, model_thread(process, step->tid)->name, sizeof(wait->other.name));
}

// The read counts only if one wait has lasted from its start to its end.
static void apply_read(struct switch_log *log, struct held_step *held)
{
	struct thread_log *entry = map_get(&log->threads, held->read->tid);
	if (!entry || !entry->wait.start_ns || entry->wait.start_ns > held->read->job.started_ns)
		return;
	if (entry->is_assumed && !held->read->is_blocked)
		clear_wait(log, entry);
	else if (!entry->stack)
		take_stack(log, entry, held);
	entry->is_assumed = false;
}

static void apply_switch(struct switch_log *log, struct held_step *held)
{
	const struct switch_step *step = &held->step;
	struct thread_log *entry = entry_of(log, step->pid, step->tid, step->time_ns);
	if (!entry)
		return;
	if (step->type == STEP_IN) {
		entry->cpu = step->cpu;
		uint64_t time_ns = MIN(step->time_ns, log->end_ns);
		if (entry->wait.start_ns && entry->wait.start_ns <= time_ns)
			end_wait(log, entry, time_ns);
		clear_wait(log, entry);
		return;
	}
	if (entry->wait.start_ns) // It is running, so the wait was only assumed, or its end was lost.
		clear_wait(log, entry);
	if (step->type == STEP_REASON)
		apply_reason(log, entry, step);
	else if (step->type == STEP_STACK)
		take_stack(log, entry, held);
	else
		apply_out(entry, step);
}

static int compare_steps(const void *left, const void *right)
{
	const struct held_step *a = left, *b = right;
	if (a->step.time_ns != b->step.time_ns)
		return a->step.time_ns < b->step.time_ns ? -1 : 1;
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

static void cut_long_waits(struct switch_log *log, uint64_t now_ns)
{
	struct thread_log *entry;
	MAP_FOR_EACH(entry, &log->threads) {
		if (entry->is_assumed || has_gone(entry->thread) ||
		    !cut_schedule_admit(&log->cuts, entry->wait.start_ns))
			continue;
		end_wait(log, entry, now_ns);
		entry->written_ns = now_ns;
	}
}

void switch_log_apply(struct switch_log *log, uint64_t until_ns)
{
	if (log->count)
		qsort(log->steps, log->count, sizeof(*log->steps), compare_steps);
	for (size_t i = 0; i < log->count; i++) {
		struct held_step *held = &log->steps[i];
		if (held->read)
			apply_read(log, held);
		else if (held->step.type == STEP_WAKING)
			apply_waking(log, &held->step);
		else
			apply_switch(log, held);
	}
	release_steps(log);
	if (until_ns >= log->swept_ns + SWEEP_INTERVAL_NS && until_ns < log->end_ns)
		sweep(log, until_ns);
	if (until_ns < log->end_ns && cut_schedule_begin(&log->cuts, until_ns))
		cut_long_waits(log, until_ns);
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
			end_wait(log, entry, end_ns);
		report_totals(log, entry, end_ns);
	}
	if (log->stackless_waits)
		gaps_add(&log->context->summary->gaps,
			 &(struct gap){ .kind = GAP_WAITS_WITHOUT_STACKS, .count = log->stackless_waits });
}
