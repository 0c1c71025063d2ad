#include "trace/sampling.h"

#include "base/sorted.h"
#include "events/counter_events.h"
#include "events/request_events.h"
#include "trace/allocations.h"
#include "trace/model.h"
#include "trace/true_counts.h"

#define STRETCH_NS (500 * NS_PER_MS)
#define MAX_PAUSES 1000000
#define SETTLING_NS (600 * NS_PER_S)
#define UNSETTLED_NS (30 * NS_PER_S) // Counters report late.
#define GAP_SUFFIX "-sampled"
#define OPEN UINT64_MAX

#define PROVIDER_COUNTERS "System.Runtime"
#define UNCOUNTED_NOTE                                                                                              \
	"Requests, exceptions or allocations came so fast that they were sampled in windows, and the trace has no " \
	"counter to scale them to. A saturated service is slower within a window, so counts can be 40 % too low."
#define PARTLY_COUNTED_NOTE                                                                                          \
	"Requests, exceptions or allocations came so fast that they were sampled in windows, in which a saturated "  \
	"service is slower, and were counted for only a part of the time. Counts can be off by 20 %, and latencies " \
	"are those of the windows."
#define WELL_COUNTED_SHARE 0.5

enum {
	PAUSED_REQUESTS,
	PAUSED_EXCEPTIONS,
	PAUSED_ALLOCATIONS,
	PAUSED_AWAITS
};

static const struct {
	enum trace_need need;
	const char *provider, *counter;
} paused_needs[] = {
	[PAUSED_REQUESTS] = { NEED_REQUESTS, PROVIDER_HOSTING, "requests-per-second" },
	[PAUSED_EXCEPTIONS] = { NEED_EXCEPTIONS, PROVIDER_COUNTERS, "exception-count" },
	[PAUSED_ALLOCATIONS] = { NEED_ALLOCATIONS, PROVIDER_COUNTERS, "alloc-rate" },
	[PAUSED_AWAITS] = { NEED_AWAITS, "", "" }, // Nothing counts them.
};

struct pause_list {
	struct sampling_pause *items;
	size_t count, capacity;
	size_t settled_count;
	struct true_counts counts;
	double counted_share; // Of the pauses' time.
};

struct sampled_process {
	const struct trace_process *process;
	uint64_t start_ns, end_ns; // Of its sessions, within the trace.
	uint64_t settled_ns;
	struct pause_list pauses[ARRAY_SIZE(paused_needs)];
	struct true_counts cpu;
	bool has_allocation_samples, has_paused;
};

// A dump can begin within a pause. Rows that contradict the ones before them are ignored.
static void add_change(struct trace_sampling *sampling, struct pause_list *list, const struct trace_event *event,
		       bool is_paused)
{
	uint64_t time_ns = event->time_ns, since_ns = trace_covered_since(event->thread->process, time_ns);
	struct sampling_pause *last = list->count ? &list->items[list->count - 1] : NULL;
	if (last && last->until_ns == OPEN) {
		last->until_ns = is_paused ? OPEN : MAX(time_ns, last->from_ns);
	} else if ((is_paused || !last || last->until_ns < since_ns) && sampling->pause_count < MAX_PAUSES) {
		struct sampling_pause pause = { since_ns, time_ns, .scale = 1 };
		if (is_paused)
			pause = (struct sampling_pause){ MAX(time_ns, last ? last->until_ns : 0), OPEN, .scale = 1 };
		*ARRAY_PUSH(list->items, list->count, list->capacity) = pause;
		sampling->pause_count++;
	}
}

static struct sampled_process *process_to_count(const struct trace *trace, const struct trace_event *event)
{
	return trace->sampling.is_triage ? map_get(&trace->sampling.processes, event->thread->process->index) : NULL;
}

void trace_sampling_count_request(struct trace *trace, const struct trace_event *event)
{
	struct sampled_process *process = process_to_count(trace, event);
	if (process)
		true_counts_add_event(&process->pauses[PAUSED_REQUESTS].counts, event->time_ns, 1);
}

static void learn_counter(struct sampled_process *process, const struct trace_event *event)
{
	CLEANUP(counter_reading_free) struct counter_reading reading = { 0 };
	if (!counter_reading_parse(&reading, &event->description->schema, event->payload) ||
	    reading.interval_ns > event->time_ns)
		return;
	if (strcmp(buffer_string(&reading.name), "cpu-usage") == 0 &&
	    strcmp(event->type->provider, PROVIDER_COUNTERS) == 0)
		true_counts_add_interval(&process->cpu, event->time_ns - reading.interval_ns, event->time_ns,
					 reading.value);
	for (size_t i = 0; reading.is_rate && i < ARRAY_SIZE(paused_needs); i++)
		if (strcmp(buffer_string(&reading.name), paused_needs[i].counter) == 0 &&
		    strcmp(event->type->provider, paused_needs[i].provider) == 0)
			true_counts_add_interval(&process->pauses[i].counts, event->time_ns - reading.interval_ns,
						 event->time_ns, reading.value * reading.interval_ns / NS_PER_S);
}

static void learn_counts(struct trace *trace, const struct trace_event *event)
{
	enum event_role role = event->type->role;
	bool is_allocation = role == ROLE_ALLOCATION_TICK || role == ROLE_ALLOCATION_SAMPLED;
	if (!is_allocation && role != ROLE_EXCEPTION &&
	    (role != ROLE_OTHER || strcmp(event->type->name, COUNTER_EVENT_NAME) != 0))
		return;
	struct sampled_process *process = process_to_count(trace, event);
	uint64_t bytes;
	if (!process)
		return;
	if (role == ROLE_EXCEPTION)
		true_counts_add_event(&process->pauses[PAUSED_EXCEPTIONS].counts, event->time_ns, 1);
	else if (!is_allocation)
		learn_counter(process, event);
	else if (trace_allocation_bytes(event, &process->has_allocation_samples, &bytes))
		true_counts_add_event(&process->pauses[PAUSED_ALLOCATIONS].counts, event->time_ns, bytes);
}

void trace_sampling_learn(struct trace *trace, const struct trace_event *event)
{
	enum event_role role = event->type->role;
	if (role == ROLE_SWITCHED_ON)
		trace->sampling.is_triage |= strcmp(trace_event_text(trace, event, "Name"), "triage") == 0;
	else if (trace->sampling.is_triage)
		learn_counts(trace, event);
	if (role != ROLE_SAMPLING && role != ROLE_RUNTIME && role != ROLE_ATTACHED && role != ROLE_PROCESS_EXIT)
		return;
	struct map *processes = &trace->sampling.processes;
	struct sampled_process *process = map_get(processes, event->thread->process->index);
	if (!process && role == ROLE_PROCESS_EXIT)
		return;
	if (!process) {
		process = xcalloc(1, sizeof(*process));
		process->process = event->thread->process;
		process->start_ns = process->settled_ns = event->time_ns;
		map_put(processes, event->thread->process->index, process);
	}
	if (role == ROLE_ATTACHED && !process->has_paused && event->time_ns == event->thread->process->attached_ns)
		process->start_ns = event->time_ns;
	process->has_paused |= role == ROLE_SAMPLING;
	if (role == ROLE_PROCESS_EXIT)
		process->end_ns = event->time_ns;
	for (size_t i = 0; role == ROLE_SAMPLING && i < ARRAY_SIZE(paused_needs); i++)
		if (strcmp(trace_event_text(trace, event, "Profile"), trace_need_info(paused_needs[i].need)->name) == 0)
			add_change(&trace->sampling, &process->pauses[i], event, trace_event_number(event, "Paused"));
}

static uint64_t stretch_ns(uint64_t from_ns, uint64_t until_ns)
{
	return MIN(until_ns - MIN(from_ns, until_ns), STRETCH_NS);
}

// Those that have ended, and are not settled.
static void scale_pauses(const struct sampled_process *process, struct pause_list *list)
{
	size_t end = list->settled_count;
	for (; end < list->count && list->items[end].until_ns != OPEN; end++) {
		struct sampling_pause *pause = &list->items[end];
		uint64_t earliest_ns = MAX(end ? pause[-1].until_ns : process->start_ns,
					   trace_covered_since(process->process, pause->from_ns));
		uint64_t latest_ns = MIN(end + 1 < list->count ? pause[1].from_ns : process->end_ns ?: OPEN,
					 trace_covered_until(process->process, pause->until_ns));
		pause->before_ns = stretch_ns(earliest_ns, pause->from_ns);
		pause->after_ns = stretch_ns(pause->until_ns, latest_ns);
	}
	if (end > list->settled_count) {
		double share = true_counts_scale(&list->counts, &process->cpu, list->items + list->settled_count,
						 end - list->settled_count);
		list->counted_share = MAX(list->counted_share, share);
	}
}

static void end_open_pauses(struct sampled_process *process, uint64_t time_ns)
{
	for (struct pause_list *list = process->pauses; list < process->pauses + ARRAY_SIZE(paused_needs); list++) {
		struct sampling_pause *last = list->count ? &list->items[list->count - 1] : NULL;
		if (last && last->until_ns == OPEN)
			last->until_ns = MAX(process->end_ns ?: time_ns, last->from_ns);
	}
}

void trace_sampling_cut(struct trace *trace, const struct trace_host *host, uint64_t time_ns)
{
	struct sampled_process *process;
	MAP_FOR_EACH(process, &trace->sampling.processes)
		if (process->process->host == host)
			end_open_pauses(process, time_ns);
}

static void settle_process(struct sampled_process *process, uint64_t time_ns)
{
	uint64_t earliest_kept_ns = time_ns - UNSETTLED_NS;
	for (struct pause_list *list = process->pauses; list < process->pauses + ARRAY_SIZE(paused_needs); list++) {
		scale_pauses(process, list);
		uint64_t kept_ns = time_ns - UNSETTLED_NS;
		list->settled_count = COUNT_UP_TO(list->items, list->count, until_ns, kept_ns);
		if (list->settled_count < list->count)
			kept_ns = MIN(kept_ns, list->items[list->settled_count].from_ns);
		kept_ns -= MIN(kept_ns, STRETCH_NS);
		true_counts_forget_before(&list->counts, kept_ns);
		earliest_kept_ns = MIN(earliest_kept_ns, kept_ns);
	}
	true_counts_forget_before(&process->cpu, earliest_kept_ns);
	process->settled_ns = time_ns;
}

void trace_sampling_settle(struct trace *trace, const struct trace_host *host, uint64_t time_ns)
{
	struct sampled_process *process;
	MAP_FOR_EACH(process, &trace->sampling.processes)
		if (process->process->host == host && time_ns > process->settled_ns + SETTLING_NS)
			settle_process(process, time_ns);
}

void trace_sampling_complete(struct trace *trace)
{
	struct sampled_process *process;
	MAP_FOR_EACH(process, &trace->sampling.processes) {
		end_open_pauses(process, trace_covered_until(process->process, OPEN));
		for (size_t i = 0; i < ARRAY_SIZE(paused_needs); i++) {
			scale_pauses(process, &process->pauses[i]);
			true_counts_free(&process->pauses[i].counts);
		}
	}
}

void trace_sampling_free(struct trace_sampling *sampling)
{
	struct sampled_process *process;
	MAP_FOR_EACH(process, &sampling->processes) {
		for (size_t i = 0; i < ARRAY_SIZE(paused_needs); i++) {
			free(process->pauses[i].items);
			true_counts_free(&process->pauses[i].counts);
		}
		true_counts_free(&process->cpu);
		free(process);
	}
	map_free(&sampling->processes);
}

const struct sampling_pause *trace_sampling_pauses(const struct trace *trace, enum trace_need need,
						   const struct trace_process *process, size_t *ret_count)
{
	const struct sampled_process *sampled =
		trace->sampling.pause_count ? map_get(&trace->sampling.processes, process->index) : NULL;
	*ret_count = 0;
	for (size_t i = 0; sampled && i < ARRAY_SIZE(paused_needs); i++) {
		if (paused_needs[i].need == need) {
			*ret_count = sampled->pauses[i].count;
			return sampled->pauses[i].items;
		}
	}
	return NULL;
}

static size_t count_ended(const struct sampling_pause *pauses, size_t count, uint64_t time_ns)
{
	return COUNT_UP_TO(pauses, count, until_ns, time_ns);
}

const struct sampling_pause *trace_sampling_next_pause(const struct trace *trace, enum trace_need need,
						       const struct trace_process *process, uint64_t time_ns)
{
	size_t count;
	const struct sampling_pause *pauses = trace_sampling_pauses(trace, need, process, &count);
	size_t next = count_ended(pauses, count, time_ns);
	return next < count ? &pauses[next] : NULL;
}

size_t trace_sampling_stand_ins(const struct trace *trace, enum trace_need need, const struct trace_process *process,
				uint64_t time_ns, struct stand_in ret[MAX_STAND_INS])
{
	size_t count, found = 0;
	const struct sampling_pause *pauses = trace_sampling_pauses(trace, need, process, &count);
	if (!count)
		return 0;
	size_t next = count_ended(pauses, count, time_ns);
	for (size_t i = next ? next - 1 : 0; i <= next && i < count; i++) {
		struct sampling_pause pause = pauses[i];
		uint64_t before_ns = pause.before_ns, after_ns = pause.after_ns;
		// The place in the two stretches, as if the pause were not between them.
		uint64_t place_ns;
		if (time_ns < pause.from_ns && pause.from_ns - time_ns <= before_ns)
			place_ns = before_ns - (pause.from_ns - time_ns);
		else if (time_ns >= pause.until_ns && time_ns - pause.until_ns < after_ns)
			place_ns = before_ns + (time_ns - pause.until_ns);
		else
			continue;
		double ratio = (double)(pause.until_ns - pause.from_ns) / (before_ns + after_ns);
		ret[found++] = (struct stand_in){ pause.from_ns + (uint64_t)(place_ns * ratio), ratio * pause.scale };
	}
	return found;
}

double trace_sampling_factor(const struct trace *trace, enum trace_need need, const struct trace_process *process,
			     uint64_t time_ns)
{
	struct stand_in stand_ins[MAX_STAND_INS];
	double factor = 1;
	for (size_t i = trace_sampling_stand_ins(trace, need, process, time_ns, stand_ins); i > 0; i--)
		factor += stand_ins[i - 1].count;
	return factor;
}

static bool bears_on(const struct trace_gap *gap, const struct trace_contents *contents,
		     const struct trace_scope *scope)
{
	if (gap->from_ns >= scope->to_ns || (gap->until_ns && gap->until_ns < scope->from_ns))
		return false;
	for (size_t i = 0; gap->pid && i < contents->thread_count; i++)
		if (scope->has_thread[i] && trace_gap_is_of(gap, contents->threads[i]->process))
			return true;
	return !gap->pid;
}

static const char *note_of(const struct trace *trace, enum trace_need need, const struct trace_gap *gap)
{
	const struct sampled_process *process;
	MAP_FOR_EACH(process, &trace->sampling.processes) {
		for (size_t i = 0; gap->pid && trace_gap_is_of(gap, process->process) && i < ARRAY_SIZE(paused_needs);
		     i++)
			if (paused_needs[i].need == need && *paused_needs[i].counter && process->pauses[i].count &&
			    process->pauses[i].counted_share < WELL_COUNTED_SHARE)
				return process->pauses[i].counted_share > 0 ? PARTLY_COUNTED_NOTE : UNCOUNTED_NOTE;
	}
	return gap->text;
}

// The kind of such a gap is the need's name and a suffix.
const char *trace_sampling_note(const struct trace *trace, unsigned needs, const struct trace_scope *scope)
{
	const struct trace_contents *contents = trace_contents(trace);
	for (const struct need_info *info = trace_needs; info < trace_needs + trace_need_count; info++) {
		size_t length = strlen(info->name);
		for (size_t i = 0; info->need & needs && i < contents->gap_count; i++) {
			const struct trace_gap *gap = &contents->gaps[i];
			if (strncmp(gap->kind, info->name, length) == 0 &&
			    strcmp(gap->kind + length, GAP_SUFFIX) == 0 && bears_on(gap, contents, scope))
				return note_of(trace, info->need, gap);
		}
	}
	return NULL;
}
