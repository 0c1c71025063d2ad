#include "record/sinks/thread_time.h"

#include "base/time_units.h"
#include "nettrace-writer/universal.h"

// In a steady run, a sample may be this fraction of a period late without a pause being written before it.
#define JITTER_DIVISOR 8
#define READER_CPU_COUNT 256	  // TraceEvent keeps one byte of a CPU's number.
#define GOLDEN_FRACTION_NS 618034 // Of a millisecond. Its multiples spread evenly.
#define MOST_COPY_SIZE 8
#define MOST_FIXED_SIZE 512 // Of the rows around one event or at the end of one span, without copies and stacks.

// The time for which a reader shows a thread as running with a sample's stack.
struct cpu_span {
	bool is_open;
	struct stack *stack;
	uint64_t earned_ns; // Until when its samples have paid for it.
	uint64_t end_ns;
};

struct timed_thread {
	uint32_t generation;
	bool has_sample, has_exit_timer, is_switched_in, has_ended;
	uint32_t cpu;
	uint32_t unwritten_ns; // Values are whole milliseconds, so the remainder is carried to the next sample.
	uint32_t spare_copies; // Of the sampler's span. They resume it after an interruption.
	struct cpu_span sampler, view;
	struct stack *wait_stack;
};

struct timer {
	uint64_t time_ns;
	struct thread *thread; // A counted reference.
	size_t most_size;
};

struct thread_time {
	struct thread_time_settings settings;
	bool writes_sampler, writes_switches;
	struct rows *rows;
	struct stack_rows *stacks;
	struct slot_table threads;
	uint32_t next_remainder_ns;
	uint64_t thread_start_ns; // Of the last Thread/Start.
	struct timer *timers;	  // A heap, earliest first. A timer may be for a span that has since been extended.
	size_t timer_count, timer_capacity, timers_most_size;
	struct thread *cpu_users[READER_CPU_COUNT]; // Counted references: who last had a sample or a cswitch there.
};

static void release_thread(void *entry)
{
	struct timed_thread *timed = entry;
	stack_unref(timed->sampler.stack);
	stack_unref(timed->view.stack);
	stack_unref(timed->wait_stack);
}

struct thread_time *thread_time_create(const struct thread_time_settings *settings, struct rows *rows,
				       struct stack_rows *stacks)
{
	struct thread_time *times = xcalloc(1, sizeof(*times));
	times->settings = *settings;
	times->writes_sampler = settings->sampler_events && (settings->has_samples || settings->has_waits);
	times->writes_switches = settings->has_samples && settings->has_waits;
	times->rows = rows;
	times->stacks = stacks;
	times->threads = SLOT_TABLE(struct timed_thread, release_thread);
	times->next_remainder_ns = NS_PER_MS / 2;
	return times;
}

void thread_time_destroy(struct thread_time *times)
{
	if (!times)
		return;
	for (size_t i = 0; i < times->timer_count; i++)
		thread_unref(times->timers[i].thread);
	for (size_t cpu = 0; cpu < READER_CPU_COUNT; cpu++)
		thread_unref(times->cpu_users[cpu]);
	slot_table_free(&times->threads);
	free(times->timers);
	free(times);
}

static void replace_stack(struct stack **held, struct stack *stack)
{
	stack_ref(stack);
	stack_unref(*held);
	*held = stack;
}

static size_t most_span_size(const struct thread_time *times, const struct stack *stack)
{
	return MOST_FIXED_SIZE + (times->settings.period_ns / NS_PER_MS + 1) * MOST_COPY_SIZE +
	       (stack ? stack->count * sizeof(uint64_t) : 0);
}

static void add_timer(struct thread_time *times, struct thread *thread, uint64_t time_ns, const struct stack *stack)
{
	struct timer timer = { time_ns, thread_ref(thread), most_span_size(times, stack) };
	*ARRAY_PUSH(times->timers, times->timer_count, times->timer_capacity) = timer;
	size_t place = times->timer_count - 1;
	for (; place && times->timers[(place - 1) / 2].time_ns > time_ns; place = (place - 1) / 2)
		times->timers[place] = times->timers[(place - 1) / 2];
	times->timers[place] = timer;
	times->timers_most_size += timer.most_size;
}

static struct timer take_first_timer(struct thread_time *times)
{
	struct timer *heap = times->timers, first = heap[0], last = heap[--times->timer_count];
	size_t place = 0;
	for (size_t child; (child = 2 * place + 1) < times->timer_count; place = child) {
		child += child + 1 < times->timer_count && heap[child + 1].time_ns < heap[child].time_ns;
		if (heap[child].time_ns >= last.time_ns)
			break;
		heap[place] = heap[child];
	}
	heap[place] = last;
	times->timers_most_size -= first.most_size;
	return first;
}

// From an exec on, readers give the thread's id to the next program. The model is ahead of the file, so it knows.
static uint64_t last_own_ns(const struct thread *thread)
{
	return thread->process->replaced ? thread->process->end_ns - 1 : UINT64_MAX;
}

// UINT64_MAX if the thread lives on, for all that the model knows.
static uint64_t exit_time_ns(const struct thread *thread)
{
	return MIN(thread->exited_ns ?: UINT64_MAX, last_own_ns(thread));
}

// A sample that comes early, as after a move to another CPU, leaves the rest of its predecessor's time to the span.
static void extend_span(struct cpu_span *span, const struct event *sample, uint64_t now_ns, uint64_t length_ns)
{
	uint64_t jitter_ns = length_ns / JITTER_DIVISOR;
	bool is_steady = span->earned_ns && now_ns <= span->earned_ns + jitter_ns;
	span->earned_ns = MIN(MAX(span->earned_ns, now_ns), now_ns + length_ns) + length_ns;
	span->end_ns = MIN(MAX(span->earned_ns, now_ns + length_ns + (is_steady ? jitter_ns : 0)),
			   last_own_ns(sample->thread));
	span->is_open = true;
	replace_stack(&span->stack, sample->stack);
}

static uint32_t put_stack(struct thread_time *times, struct thread *thread, struct stack *stack)
{
	return stack_rows_put_sampled(times->stacks, times->rows, thread->process, stack).id;
}

static void put_sampler_events(struct thread_time *times, uint32_t type, uint32_t stack_id, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		buffer_u32(&times->rows->payload, type);
		rows_put(times->rows, &thread_sample_schema, stack_id);
	}
}

static void put_spare_copies(struct thread_time *times, struct thread *thread, struct timed_thread *timed)
{
	if (timed->spare_copies)
		put_sampler_events(times, THREAD_SAMPLE_RUNNING, put_stack(times, thread, timed->sampler.stack),
				   timed->spare_copies);
	timed->spare_copies = 0;
}

// filtrace counts each event of the running type, so without a spare copy the span goes on under the other type.
static void restore_sampler(struct thread_time *times, struct thread *thread, struct timed_thread *timed)
{
	uint32_t stack_id = timed->sampler.is_open
				    ? put_stack(times, thread, timed->sampler.stack)
				    : stack_rows_put_off_cpu(times->stacks, times->rows, thread->process);
	put_sampler_events(times, timed->spare_copies ? THREAD_SAMPLE_RUNNING : THREAD_SAMPLE_NOT_RUNNING, stack_id, 1);
	timed->spare_copies -= timed->spare_copies > 0;
}

// A switch names the thread that leaves the CPU in its payload, and is a row of the thread that comes. Its stack is
// that of the blocked time that it ends, and of the CPU time that it begins. Either thread may be NULL.
static void put_switch(struct thread_time *times, struct thread *out, struct thread *in, struct stack *stack,
		       uint32_t cpu)
{
	rows_begin(times->rows, times->rows->row.time_ns, in, cpu);
	uint32_t stack_id = in ? put_stack(times, in, stack) : 0;
	etw_put_context_switch(&times->rows->payload, out ? out->tid : 0, in ? in->tid : 0);
	rows_put(times->rows, &etw_context_switch, stack_id);
}

// The time since a wait ended counts for that wait. It makes up for what the span before took of the wait's start.
static void switch_in(struct thread_time *times, struct thread *thread, struct timed_thread *timed)
{
	if (!timed->is_switched_in)
		put_switch(times, NULL, thread, timed->wait_stack, timed->cpu);
	timed->is_switched_in = true;
}

// The view ignores the thread from then on.
static void put_thread_end(struct thread_time *times, struct thread *thread, struct timed_thread *timed)
{
	rows_begin(times->rows, times->rows->row.time_ns, thread, timed->cpu);
	etw_put_thread(&times->rows->payload, thread->process->pid, thread->tid);
	rows_put(times->rows, &etw_thread_end, 0);
	timed->has_ended = true;
}

// The view would show a thread that is gone as blocked until the trace ends.
static void end_at_exit(struct thread_time *times, struct thread *thread, struct timed_thread *timed)
{
	uint64_t exit_ns = exit_time_ns(thread);
	if (exit_ns <= times->rows->row.time_ns) {
		put_thread_end(times, thread, timed);
	} else if (exit_ns != UINT64_MAX && !timed->has_exit_timer) {
		add_timer(times, thread, exit_ns, timed->wait_stack);
		timed->has_exit_timer = true;
	}
}

// The view looks up the thread that leaves by a time that may be rounded down by a nanosecond. At the time of a
// Thread/Start it would then block an earlier thread of that id, for good. So a thread stays blocked from its start,
// or leaves a nanosecond later.
static void stay_at_start(struct thread_time *times, struct thread *thread, struct timed_thread *timed)
{
	if (!timed->is_switched_in)
		return;
	put_switch(times, NULL, thread, timed->view.is_open ? timed->view.stack : timed->wait_stack, timed->cpu);
	if (timed->view.is_open)
		return;
	timed->view.is_open = true;
	timed->view.end_ns = times->thread_start_ns + 1;
	add_timer(times, thread, timed->view.end_ns, timed->wait_stack);
}

static void restore_view(struct thread_time *times, struct thread *thread, struct timed_thread *timed)
{
	if (timed->has_ended)
		return;
	if (times->rows->row.time_ns == times->thread_start_ns && thread->tid == thread->process->pid) {
		stay_at_start(times, thread, timed);
	} else {
		switch_in(times, thread, timed);
		timed->is_switched_in = timed->view.is_open;
		put_switch(times, thread, timed->view.is_open ? thread : NULL, timed->view.stack, timed->cpu);
	}
	if (!timed->view.is_open)
		end_at_exit(times, thread, timed);
}

static bool close_span(struct cpu_span *span, uint64_t due_ns)
{
	if (!span->is_open || span->end_ns > due_ns)
		return false;
	span->is_open = false;
	replace_stack(&span->stack, NULL);
	return true;
}

static void run_timer(struct thread_time *times, const struct timer *timer, uint64_t time_ns)
{
	struct thread *thread = timer->thread;
	struct timed_thread *timed = slot_table_find(&times->threads, thread->slot);
	bool ends_sampler = timed->sampler.is_open && timed->sampler.end_ns <= timer->time_ns;
	bool ends_view = close_span(&timed->view, timer->time_ns);
	bool has_exited = timed->has_exit_timer && timer->time_ns >= exit_time_ns(thread);
	if ((!ends_sampler && !ends_view && !has_exited) || time_ns > last_own_ns(thread))
		return;
	rows_begin(times->rows, time_ns, thread, timed->cpu);
	if (ends_sampler) {
		put_spare_copies(times, thread, timed);
		close_span(&timed->sampler, timer->time_ns);
		restore_sampler(times, thread, timed);
	}
	if (times->writes_switches)
		restore_view(times, thread, timed);
}

static void run_timers(struct thread_time *times, uint64_t before_ns, uint64_t latest_ns)
{
	while (times->timer_count && times->timers[0].time_ns < before_ns) {
		struct timer timer = take_first_timer(times);
		run_timer(times, &timer, MAX(MIN(timer.time_ns, latest_ns), times->rows->row.time_ns));
		thread_unref(timer.thread);
	}
}

void thread_time_advance(struct thread_time *times, uint64_t time_ns)
{
	run_timers(times, time_ns, time_ns);
}

void thread_time_finish(struct thread_time *times, uint64_t end_ns)
{
	times->thread_start_ns = 0; // No later time is left to put a switch off to.
	run_timers(times, UINT64_MAX, end_ns);
}

void thread_time_start_process(struct thread_time *times, const struct process *process)
{
	etw_put_thread(&times->rows->payload, process->pid, process->pid);
	rows_put(times->rows, times->writes_switches ? &etw_thread_start : &etw_thread_rundown, 0);
	times->thread_start_ns = times->rows->row.time_ns;
}

// Returns the CPU's previous user, whose reference the caller takes over.
static struct thread *take_cpu(struct thread_time *times, const struct event *event)
{
	struct thread **user = &times->cpu_users[event->cpu % READER_CPU_COUNT], *previous = *user;
	*user = thread_ref(event->thread);
	return previous;
}

// Threads start with different remainders, so that many threads with few samples each still add up.
static uint32_t take_milliseconds(struct thread_time *times, struct timed_thread *timed)
{
	if (!timed->has_sample) {
		timed->has_sample = true;
		timed->unwritten_ns = times->next_remainder_ns;
		times->next_remainder_ns = (times->next_remainder_ns + GOLDEN_FRACTION_NS) % NS_PER_MS;
	}
	uint64_t cpu_ns = timed->unwritten_ns + times->settings.period_ns;
	timed->unwritten_ns = cpu_ns % NS_PER_MS;
	return cpu_ns / NS_PER_MS;
}

void thread_time_put_sample(struct thread_time *times, const struct event *sample)
{
	struct rows *rows = times->rows;
	struct thread *thread = sample->thread;
	struct timed_thread *timed = slot_table_get(&times->threads, thread_slot(thread));
	uint64_t now_ns = rows->row.time_ns, period_ns = times->settings.period_ns, timer_ns = 0;
	uint32_t ms = take_milliseconds(times, timed);
	timed->cpu = sample->cpu;
	// No switch can block thread 0, the idle task, so the view would give it all the time between its samples.
	if (times->writes_switches && !thread->tid && !timed->has_ended)
		put_thread_end(times, thread, timed);
	if (times->writes_switches && !timed->has_ended) {
		switch_in(times, thread, timed);
		replace_stack(&timed->wait_stack, NULL);
		extend_span(&timed->view, sample, now_ns, period_ns);
		add_timer(times, thread, timer_ns = timed->view.end_ns, sample->stack);
	}

	struct sampled_stack stack = stack_rows_put_sampled(times->stacks, rows, thread->process, sample->stack);
	if (times->writes_sampler && ms) {
		put_spare_copies(times, thread, timed);
		extend_span(&timed->sampler, sample, now_ns, MAX(period_ns, NS_PER_MS));
		if (timed->sampler.end_ns != timer_ns)
			add_timer(times, thread, timed->sampler.end_ns, sample->stack);
		put_sampler_events(times, THREAD_SAMPLE_RUNNING, stack.id, 1);
		timed->spare_copies = ms - 1;
	} else if (times->writes_sampler && rows->has_moved_thread) {
		restore_sampler(times, thread, timed);
	}
	// Last, because Thread Time takes a sampler event for a frame.
	buffer_varint(&rows->payload, ms);
	buffer_varint(&rows->payload, stack.leaf_offset);
	rows->row.activity_id = event_activity_id(sample);
	rows_put(rows, &universal_exact_cpu, stack.id);
	rows->row.activity_id = NULL;
	if (!times->writes_switches)
		return;

	// At a sample, the view blocks the CPU's previous user, although that may be running elsewhere.
	struct thread *previous = take_cpu(times, sample);
	struct timed_thread *displaced = previous ? slot_table_find(&times->threads, previous->slot) : NULL;
	if (displaced && previous != thread && displaced->view.is_open) {
		restore_view(times, previous, displaced);
		rows_begin(rows, now_ns, thread, sample->cpu);
	}
	thread_unref(previous);
}

void thread_time_end_wait(struct thread_time *times, const struct event *wait)
{
	if (!times->writes_switches)
		return;
	struct timed_thread *timed = slot_table_get(&times->threads, thread_slot(wait->thread));
	timed->cpu = wait->cpu;
	// For a running thread, the view would date the wait back, and so take time from the span.
	if (timed->is_switched_in) {
		put_switch(times, wait->thread, NULL, NULL, timed->cpu);
		rows_begin(times->rows, times->rows->row.time_ns, wait->thread, wait->cpu);
	}
	timed->is_switched_in = true;
	replace_stack(&timed->wait_stack, wait->stack);
	thread_unref(take_cpu(times, wait));
}

void thread_time_restore(struct thread_time *times, const struct event *event)
{
	if (!times->rows->has_moved_thread || !(times->writes_sampler || times->writes_switches))
		return;
	struct timed_thread *timed = slot_table_get(&times->threads, thread_slot(event->thread));
	uint32_t cpu = times->rows->row.cpu;
	// The end of a process takes no time unless another row follows it.
	if (times->rows->row.time_ns > last_own_ns(event->thread) ||
	    (event->kind == EVENT_PROCESS_END && !timed->sampler.is_open))
		return;
	if (times->writes_sampler)
		restore_sampler(times, event->thread, timed);
	if (times->writes_switches) {
		restore_view(times, event->thread, timed);
		rows_begin(times->rows, times->rows->row.time_ns, event->thread, cpu);
	}
}

size_t thread_time_most_size(const struct thread_time *times, const struct event *event)
{
	const struct timed_thread *timed = event->thread ? slot_table_find(&times->threads, event->thread->slot) : NULL;
	return times->timers_most_size + 2 * most_span_size(times, event->stack) +
	       (timed ? most_span_size(times, timed->wait_stack) : 0);
}
