#include "trace/sampling.h"

#include "trace/model.h"

#define STRETCH_NS (500 * NS_PER_MS)
#define MAX_PAUSES 1000000
#define GAP_SUFFIX "-sampled"
#define OPEN UINT64_MAX

static const enum trace_need paused_needs[] = { NEED_REQUESTS, NEED_EXCEPTIONS, NEED_ALLOCATIONS };

struct pause_list {
	struct sampling_pause *items;
	size_t count, capacity;
};

struct sampled_process {
	uint64_t start_ns, end_ns; // Of its sessions, within the trace.
	struct pause_list pauses[ARRAY_SIZE(paused_needs)];
};

// A dump can begin within a pause. Rows that contradict the ones before them are ignored.
static void add_change(struct trace_sampling *sampling, struct pause_list *list, uint64_t time_ns, bool is_paused)
{
	struct sampling_pause *last = list->count ? &list->items[list->count - 1] : NULL;
	if (last && last->until_ns == OPEN) {
		last->until_ns = is_paused ? OPEN : MAX(time_ns, last->from_ns);
	} else if ((is_paused || !last) && sampling->pause_count < MAX_PAUSES) {
		struct sampling_pause pause = { 0, time_ns };
		if (is_paused)
			pause = (struct sampling_pause){ MAX(time_ns, last ? last->until_ns : 0), OPEN };
		*ARRAY_PUSH(list->items, list->count, list->capacity) = pause;
		sampling->pause_count++;
	}
}

void trace_sampling_learn(struct trace *trace, const struct trace_event *event)
{
	enum event_role role = event->type->role;
	if (role != ROLE_SAMPLING && role != ROLE_RUNTIME && role != ROLE_PROCESS_EXIT)
		return;
	struct map *processes = &trace->sampling.processes;
	struct sampled_process *process = map_get(processes, event->thread->process->index);
	if (!process && role == ROLE_PROCESS_EXIT)
		return;
	if (!process) {
		process = xcalloc(1, sizeof(*process));
		process->start_ns = event->time_ns;
		map_put(processes, event->thread->process->index, process);
	}
	if (role == ROLE_PROCESS_EXIT)
		process->end_ns = event->time_ns;
	for (size_t i = 0; role == ROLE_SAMPLING && i < ARRAY_SIZE(paused_needs); i++)
		if (strcmp(trace_event_text(trace, event, "Profile"), trace_need_info(paused_needs[i])->name) == 0)
			add_change(&trace->sampling, &process->pauses[i], event->time_ns,
				   trace_event_number(event, "Paused"));
}

void trace_sampling_complete(struct trace *trace)
{
	struct sampled_process *process;
	MAP_FOR_EACH(process, &trace->sampling.processes) {
		process->end_ns = process->end_ns ?: trace->contents.duration_ns;
		for (const struct pause_list *list = process->pauses; list < process->pauses + ARRAY_SIZE(paused_needs);
		     list++) {
			struct sampling_pause *last = list->count ? &list->items[list->count - 1] : NULL;
			if (last && last->until_ns == OPEN)
				last->until_ns = MAX(process->end_ns, last->from_ns);
		}
	}
}

void trace_sampling_free(struct trace_sampling *sampling)
{
	struct sampled_process *process;
	MAP_FOR_EACH(process, &sampling->processes) {
		for (size_t i = 0; i < ARRAY_SIZE(paused_needs); i++)
			free(process->pauses[i].items);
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
		if (paused_needs[i] == need) {
			*ret_count = sampled->pauses[i].count;
			return sampled->pauses[i].items;
		}
	}
	return NULL;
}

static size_t count_ended(const struct sampling_pause *pauses, size_t count, uint64_t time_ns)
{
	size_t low = 0;
	for (size_t high = count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (pauses[middle].until_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct sampling_pause *trace_sampling_next_pause(const struct trace *trace, enum trace_need need,
						       const struct trace_process *process, uint64_t time_ns)
{
	size_t count;
	const struct sampling_pause *pauses = trace_sampling_pauses(trace, need, process, &count);
	size_t next = count_ended(pauses, count, time_ns);
	return next < count ? &pauses[next] : NULL;
}

static uint64_t stretch_ns(uint64_t from_ns, uint64_t until_ns)
{
	return MIN(until_ns - MIN(from_ns, until_ns), STRETCH_NS);
}

size_t trace_sampling_stand_ins(const struct trace *trace, enum trace_need need, const struct trace_process *process,
				uint64_t time_ns, struct stand_in ret[MAX_STAND_INS])
{
	size_t count, found = 0;
	const struct sampling_pause *pauses = trace_sampling_pauses(trace, need, process, &count);
	if (!count)
		return 0;
	const struct sampled_process *sampled = map_get(&trace->sampling.processes, process->index);
	size_t next = count_ended(pauses, count, time_ns);
	for (size_t i = next ? next - 1 : 0; i <= next && i < count; i++) {
		struct sampling_pause pause = pauses[i];
		uint64_t before_ns = stretch_ns(i ? pauses[i - 1].until_ns : sampled->start_ns, pause.from_ns);
		uint64_t after_ns = stretch_ns(pause.until_ns, i + 1 < count ? pauses[i + 1].from_ns : sampled->end_ns);
		// The place in the two stretches, as if the pause were not between them.
		uint64_t place_ns;
		if (time_ns < pause.from_ns && pause.from_ns - time_ns <= before_ns)
			place_ns = before_ns - (pause.from_ns - time_ns);
		else if (time_ns >= pause.until_ns && time_ns - pause.until_ns < after_ns)
			place_ns = before_ns + (time_ns - pause.until_ns);
		else
			continue;
		double ratio = (double)(pause.until_ns - pause.from_ns) / (before_ns + after_ns);
		ret[found++] = (struct stand_in){ pause.from_ns + (uint64_t)(place_ns * ratio), ratio };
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
		if (scope->has_thread[i] && contents->threads[i]->process->pid == gap->pid)
			return true;
	return !gap->pid;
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
				return gap->text;
		}
	}
	return NULL;
}
