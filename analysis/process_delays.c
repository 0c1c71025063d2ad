#include "analysis/process_delays.h"

#include "base/compare.h"
#include "base/sorted.h"
#include "base/time_units.h"

#define LEAST_POOL_STALL_NS (50 * NS_PER_MS)
#define LEAST_BACKLOG 10		   // Work items. Fewer may be a burst.
#define QUEUE_PASSES 2			   // Of an await: the socket's event, and the continuation.
#define PROOF_SPACING_NS (500 * NS_PER_US) // Closer ones add nothing, and would grow with the waits.

struct stall {
	uint64_t from_ns, to_ns;
	uint64_t earlier_ns; // The length of all before it.
};

struct stall_list {
	struct stall *items;
	size_t count, capacity;
};

// At time_ns it is known that all work that was queued before served_ns has got a worker.
struct queue_proof {
	uint64_t time_ns, served_ns;
	uint64_t worker_ns; // When a worker that was woken at time_ns got a CPU.
};

// What the pool's counters said at one time.
struct backlog {
	uint64_t time_ns, interval_ns;
	double queued, completed; // The latter in a second; it is negative until it is known.
};

struct delay_history {
	struct backlog *backlogs;
	size_t backlog_count, backlog_capacity;
	struct stall_list stalls[STALL_KIND_COUNT];
	struct queue_proof *proofs;
	size_t proof_count, proof_capacity;
	struct stall_list idle_times; // In which the pool had an idle worker, or soon got one.
	uint64_t last_wake_ns;
	uint64_t pool_from_ns, pool_to_ns; // The span of the workers' waits; both are 0 without any.
};

// Joins it to the last one if they are no further apart than slack_ns.
static void add_stall(struct stall_list *list, uint64_t from_ns, uint64_t to_ns, uint64_t slack_ns)
{
	struct stall *last = list->count ? &list->items[list->count - 1] : NULL;
	if (last && from_ns <= last->to_ns + slack_ns && last->from_ns <= to_ns + slack_ns)
		*last = (struct stall){ MIN(from_ns, last->from_ns), MAX(to_ns, last->to_ns), .earlier_ns = 0 };
	else
		*ARRAY_PUSH(list->items, list->count, list->capacity) =
			(struct stall){ from_ns, to_ns, .earlier_ns = 0 };
}

static void add_proof(struct delay_history *history, struct queue_proof proof)
{
	*ARRAY_PUSH(history->proofs, history->proof_count, history->proof_capacity) = proof;
}

static int feed_collector(void *context, const struct trace_event *event)
{
	struct process_delays *delays = context;
	struct keyed_event keyed = trace_event_keyed(event);
	struct gc_pause pause;
	if (gc_pauses_feed(&delays->pauses, &keyed, &pause) == GC_STEP_PAUSE_ENDS)
		add_stall(&delays->processes[event->thread->process->index].stalls[STALL_GC], pause.start_ns,
			  pause.start_ns + pause.duration_ns, 0);
	return 0;
}

static int note_counter(void *context, const struct trace_event *event)
{
	struct process_delays *delays = context;
	struct counter_reading *reading = &delays->reading;
	if (!counter_reading_parse(reading, &event->description->schema, event->payload))
		return 0;
	bool is_queue = strcmp(buffer_string(&reading->name), "threadpool-queue-length") == 0;
	if (!is_queue && strcmp(buffer_string(&reading->name), "threadpool-completed-items-count") != 0)
		return 0;
	struct delay_history *history = &delays->processes[event->thread->process->index];
	struct backlog *last = history->backlog_count ? &history->backlogs[history->backlog_count - 1] : NULL;
	if (!last || event->time_ns > last->time_ns + last->interval_ns / 2) {
		last = ARRAY_PUSH(history->backlogs, history->backlog_count, history->backlog_capacity);
		*last = (struct backlog){ event->time_ns, MIN(reading->interval_ns, 60 * NS_PER_S), .completed = -1 };
	}
	*(is_queue ? &last->queued : &last->completed) = reading->value;
	return 0;
}

void process_delays_listen(struct process_delays *delays, struct trace_scan *scan)
{
	const struct trace_contents *contents = trace_contents(scan->trace);
	delays->process_count = contents->process_count;
	delays->processes = xcalloc(contents->process_count + 1, sizeof(*delays->processes));
	delays->is_pool_thread = xcalloc(contents->thread_count + 1, sizeof(bool));
	trace_scan_add(scan, (struct trace_listener){ feed_collector, delays, GC_PAUSE_ROLES, .takes_all_times = true,
						      .takes_all_threads = true });
	delays->counter_types = xcalloc(contents->type_count + 1, sizeof(bool));
	for (size_t i = 0; i < contents->type_count; i++)
		delays->counter_types[i] =
			strcmp(contents->types[i]->full_name, "System.Runtime/" COUNTER_EVENT_NAME) == 0;
	trace_scan_add(scan, (struct trace_listener){ note_counter, delays, .types = delays->counter_types,
						      .takes_all_times = true, .takes_all_threads = true });
}

void process_delays_note_wait(struct process_delays *delays, const struct trace_sample *wait)
{
	struct delay_history *history = &delays->processes[wait->thread->process->index];
	uint64_t start_ns = trace_sample_start_ns(wait), woken_ns = trace_sample_woken_ns(wait);
	if (wait->purpose == PURPOSE_THROTTLED)
		add_stall(&history->stalls[STALL_THROTTLED], start_ns, wait->time_ns, 0);
	if (!wait->marks.on_pool_thread)
		return;
	delays->is_pool_thread[wait->thread->index] = true;
	history->pool_from_ns = history->pool_to_ns ? MIN(history->pool_from_ns, start_ns) : start_ns;
	history->pool_to_ns = MAX(history->pool_to_ns, wait->time_ns);
	if (wait->purpose != PURPOSE_IDLE)
		return;
	add_stall(&history->idle_times, start_ns, wait->time_ns, LEAST_POOL_STALL_NS);
	if (!wait->is_continuation && wait->length_ns > 2 * PROOF_SPACING_NS)
		add_proof(history, (struct queue_proof){ start_ns, start_ns, start_ns });
	if (wait->time_ns >= history->last_wake_ns + PROOF_SPACING_NS) {
		add_proof(history, (struct queue_proof){ woken_ns, woken_ns, wait->time_ns });
		history->last_wake_ns = wait->time_ns;
	}
}

void process_delays_note_completion(struct process_delays *delays, const struct trace_process *process,
				    uint64_t start_ns, uint64_t end_ns)
{
	add_proof(&delays->processes[process->index], (struct queue_proof){ end_ns, start_ns, start_ns });
}

// All kinds of item begin with the time by which they are sorted, here and by compare_u64.
static size_t count_before(const void *items, size_t count, size_t item_size, uint64_t time_ns)
{
	return sorted_count(items, count, item_size, 0, sizeof(time_ns), time_ns, false);
}

static void merge_stalls(struct stall_list *list)
{
	if (!list->count)
		return;
	qsort(list->items, list->count, sizeof(*list->items), compare_u64);
	struct stall *last = list->items;
	for (size_t i = 1; i < list->count; i++) {
		struct stall next = list->items[i];
		next.earlier_ns = last->earlier_ns + last->to_ns - last->from_ns;
		if (next.from_ns <= last->to_ns)
			last->to_ns = MAX(last->to_ns, next.to_ns);
		else
			*++last = next;
	}
	list->count = last + 1 - list->items;
}

static void find_pool_stalls(struct delay_history *history)
{
	const struct stall_list *idle = &history->idle_times;
	merge_stalls(&history->idle_times);
	for (size_t i = 0; i <= idle->count; i++) {
		uint64_t from_ns = i ? idle->items[i - 1].to_ns : history->pool_from_ns;
		uint64_t to_ns = i < idle->count ? idle->items[i].from_ns : history->pool_to_ns;
		if (to_ns > from_ns + LEAST_POOL_STALL_NS)
			add_stall(&history->stalls[STALL_POOL], from_ns, to_ns, 0);
	}
}

void process_delays_finish(struct process_delays *delays)
{
	for (size_t i = 0; i < delays->process_count; i++) {
		struct delay_history *history = &delays->processes[i];
		find_pool_stalls(history);
		for (size_t kind = 0; kind < STALL_KIND_COUNT; kind++)
			merge_stalls(&history->stalls[kind]);
		struct queue_proof *proofs = history->proofs;
		if (history->proof_count)
			qsort(proofs, history->proof_count, sizeof(*proofs), compare_u64);
		for (size_t j = 1; j < history->proof_count; j++) {
			proofs[j].served_ns = MAX(proofs[j].served_ns, proofs[j - 1].served_ns);
			proofs[j].worker_ns = MAX(proofs[j].worker_ns, proofs[j - 1].worker_ns);
		}
	}
}

void process_delays_free(struct process_delays *delays)
{
	for (size_t i = 0; i < delays->process_count; i++) {
		for (size_t kind = 0; kind < STALL_KIND_COUNT; kind++)
			free(delays->processes[i].stalls[kind].items);
		free(delays->processes[i].idle_times.items);
		free(delays->processes[i].proofs);
		free(delays->processes[i].backlogs);
	}
	free(delays->processes);
	free(delays->is_pool_thread);
	free(delays->counter_types);
	counter_reading_free(&delays->reading);
	gc_pauses_free(&delays->pauses);
}

static uint64_t stalled_before(const struct stall_list *list, uint64_t time_ns)
{
	size_t count = count_before(list->items, list->count, sizeof(*list->items), time_ns);
	const struct stall *last = count ? &list->items[count - 1] : NULL;
	return last ? last->earlier_ns + MIN(last->to_ns, time_ns) - last->from_ns : 0;
}

uint64_t process_delays_stalled_ns(const struct process_delays *delays, const struct trace_process *process,
				   enum stall_kind kind, uint64_t from_ns, uint64_t to_ns)
{
	const struct stall_list *list = &delays->processes[process->index].stalls[kind];
	return stalled_before(list, to_ns) - stalled_before(list, from_ns);
}

// How long an item stood in the queue, by the readings just before and after that time.
static uint64_t backlog_ns_at(const struct delay_history *history, uint64_t time_ns)
{
	size_t next = count_before(history->backlogs, history->backlog_count, sizeof(*history->backlogs), time_ns);
	uint64_t longest_ns = 0;
	for (size_t i = next ? next - 1 : 0; i <= next && i < history->backlog_count; i++) {
		const struct backlog *backlog = &history->backlogs[i];
		uint64_t distance_ns = MAX(backlog->time_ns, time_ns) - MIN(backlog->time_ns, time_ns);
		if (!(backlog->queued >= LEAST_BACKLOG && backlog->completed >= 0) ||
		    distance_ns > 2 * backlog->interval_ns)
			continue;
		double seconds = backlog->queued / MAX(backlog->completed, 1);
		longest_ns = MAX(longest_ns, (uint64_t)(MIN(seconds, 1000) * NS_PER_S));
	}
	return longest_ns;
}

struct pool_delay process_delays_in_pool(const struct process_delays *delays, const struct trace_process *process,
					 uint64_t from_ns, uint64_t to_ns, uint64_t least_ns)
{
	const struct delay_history *history = &delays->processes[process->index];
	struct pool_delay none = { to_ns, to_ns };
	if (!history->pool_to_ns || to_ns - from_ns < least_ns)
		return none;
	size_t count = count_before(history->proofs, history->proof_count, sizeof(*history->proofs), to_ns + 1);
	struct queue_proof proof = count ? history->proofs[count - 1] : (struct queue_proof){ 0 };
	uint64_t backlog_ns = QUEUE_PASSES * backlog_ns_at(history, to_ns);
	if (backlog_ns >= LEAST_POOL_STALL_NS && to_ns - MIN(backlog_ns, to_ns) < proof.served_ns)
		proof = (struct queue_proof){ .served_ns = to_ns - MIN(backlog_ns, to_ns) };
	uint64_t queued_ns = MAX(from_ns, proof.served_ns);
	if (to_ns - queued_ns < least_ns)
		return none;
	return (struct pool_delay){ queued_ns, MIN(MAX(queued_ns, proof.worker_ns), to_ns) };
}
