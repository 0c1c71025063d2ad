#include "trace/task_gaps.h"

#include "base/sorted.h"
#include "base/text.h"
#include "events/source.h"
#include "events/task_events.h"
#include "trace/activity_scan.h"
#include "trace/model.h"

struct task_coverage {
	uint64_t last_event_ns;
	bool may_end_early;	 // Its events may have ceased while it went on.
	struct time_stretch gap; // Spans its gaps that have times; empty if it has none.
};

void task_gaps_learn(struct task_gaps *gaps, struct trace *trace, const struct trace_event *event)
{
	struct task_event task;
	if (event->type->role == ROLE_TASK) {
		if (!task_event_parse(event->description, event->payload, &task) || task.kind != TASK_RUN_BEGIN)
			return;
		struct task_coverage *coverage =
			map_find_or_add(&gaps->processes, event->thread->process->index, sizeof(*coverage));
		coverage->last_event_ns = MAX(coverage->last_event_ns, event->time_ns);
	} else if (trace_event_tells_of_lost_dotnet_events(trace, event)) {
		struct time_stretch loss = { event->time_ns - MIN(event->time_ns, TASK_LOSS_DELAY_NS), event->time_ns };
		if (gaps->loss_count == gaps->loss_capacity)
			gaps->loss_count = stretches_join(gaps->losses, gaps->loss_count);
		*ARRAY_PUSH(gaps->losses, gaps->loss_count, gaps->loss_capacity) = loss;
	}
}

static bool hides_dotnet_events(const struct trace_gap *gap)
{
	return gap->is_uncounted && (strcmp(gap->source, source_name(SOURCE_STREAM)) == 0 ||
				     strcmp(gap->source, source_name(SOURCE_USER_EVENTS)) == 0);
}

void task_gaps_complete(struct task_gaps *gaps, const struct trace *trace)
{
	const struct trace_contents *contents = trace_contents(trace);
	gaps->loss_count = stretches_join(gaps->losses, gaps->loss_count);
	// The runtime's own traces count their losses, but do not say when they were.
	if (contents->lost_count && !trace_has_role(trace, ROLE_LOST))
		map_free_with_values(&gaps->processes);
	struct task_coverage *coverage;
	MAP_FOR_EACH(coverage, &gaps->processes) {
		const struct trace_process *process = contents->processes[MAP_KEY(coverage, &gaps->processes)];
		for (const struct trace_gap *gap = contents->gaps; gap && gap < contents->gaps + contents->gap_count;
		     gap++) {
			if (!trace_gap_is_of(gap, process) || !hides_dotnet_events(gap))
				continue;
			coverage->may_end_early |= !gap->until_ns;
			// The time of a death's gap is that of the main session's last event, which may be long ago.
			if (!gap->from_ns || text_starts_with(gap->kind, "runtime-died"))
				continue;
			coverage->gap.from_ns = MIN(coverage->gap.from_ns ?: UINT64_MAX, gap->from_ns);
			coverage->gap.to_ns = MAX(coverage->gap.to_ns, gap->until_ns ?: UINT64_MAX);
		}
	}
}

void task_gaps_free(struct task_gaps *gaps)
{
	map_free_with_values(&gaps->processes);
	free(gaps->losses);
}

bool task_gaps_has_process(const struct task_gaps *gaps, const struct trace_process *process)
{
	return map_get(&gaps->processes, process->index);
}

bool task_events_are_whole(const struct trace *trace, const struct trace_process *process, uint64_t from_ns,
			   uint64_t until_ns)
{
	const struct task_gaps *gaps = &trace->task_gaps;
	const struct task_coverage *coverage = map_get(&gaps->processes, process->index);
	if (!coverage || trace_has_hole_between(process, from_ns, until_ns) ||
	    (coverage->may_end_early && until_ns > coverage->last_event_ns) ||
	    (coverage->gap.from_ns <= until_ns && from_ns < coverage->gap.to_ns))
		return false;
	size_t earlier = COUNT_BELOW(gaps->losses, gaps->loss_count, to_ns, from_ns);
	if (earlier < gaps->loss_count && gaps->losses[earlier].from_ns <= until_ns)
		return false;
	const struct sampling_pause *pause = trace_sampling_next_pause(trace, NEED_AWAITS, process, from_ns);
	return !pause || pause->from_ns > until_ns;
}
