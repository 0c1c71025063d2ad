// The metric `cpu`.
#include "base/time_units.h"
#include "nettrace-format/runtime_events.h"
#include "trace/metric_feed.h"

struct thread_sample {
	bool is_set;
	uint64_t time_ns;
	const struct trace_stack *stack;
};

struct cpu_metric {
	struct metric_feed feed;
	struct thread_sample last[]; // The runtime's samples, by thread index.
};

bool metric_is_wall_clock(const struct trace *trace, const struct metric *metric)
{
	return metric->kind == METRIC_CPU && trace_has_role(trace, ROLE_THREAD_SAMPLE) &&
	       !trace_has_role(trace, ROLE_CPU_SAMPLE);
}

static int sample_cpu(void *context, const struct trace_event *event)
{
	struct cpu_metric *cpu = context;
	metric_feed_instant(&cpu->feed, event, event->file->period_ns ?: metric_universal_value(event) * NS_PER_MS,
			    NULL);
	return 0;
}

// The runtime's sampler sleeps between its rounds and has to suspend every thread for each, so it keeps no rate, and
// slows down most when the app is busy. As in TraceEvent, a sample therefore lasts until its thread's next one.
static int sample_thread_time(void *context, const struct trace_event *event)
{
	struct cpu_metric *cpu = context;
	struct thread_sample *last = &cpu->last[event->thread->index];
	if (last->is_set)
		metric_feed_interval(&cpu->feed,
				     (struct trace_sample){ event->time_ns,
							    event->time_ns - MIN(last->time_ns, event->time_ns),
							    event->thread, .stack = last->stack });
	struct cursor payload = event->payload;
	last->is_set = cursor_u32(&payload) != THREAD_SAMPLE_ERROR;
	last->time_ns = event->time_ns;
	last->stack = metric_feed_stack(&cpu->feed, event);
	return 0;
}

// Nothing says how long a thread's last sample lasted. It counts, with no weight.
static void end_thread_time(void *context)
{
	struct cpu_metric *cpu = context;
	const struct trace_contents *contents = trace_contents(cpu->feed.trace);
	for (size_t i = 0; i < contents->thread_count; i++) {
		const struct thread_sample *last = &cpu->last[i];
		if (last->is_set)
			metric_feed_interval(&cpu->feed, (struct trace_sample){ last->time_ns, 0, contents->threads[i],
										.stack = last->stack });
	}
}

void metric_source_cpu(const struct metric_feed *feed, struct trace_listener *listener)
{
	bool is_wall_clock = metric_is_wall_clock(feed->trace, &feed->metric);
	size_t threads = is_wall_clock ? trace_contents(feed->trace)->thread_count : 0;
	struct cpu_metric *cpu = xcalloc(1, sizeof(*cpu) + threads * sizeof(*cpu->last));
	cpu->feed = *feed;
	listener->context = cpu;
	listener->release = free;
	listener->roles = ROLE_BIT(is_wall_clock ? ROLE_THREAD_SAMPLE : ROLE_CPU_SAMPLE);
	listener->visit = is_wall_clock ? sample_thread_time : sample_cpu;
	listener->end = is_wall_clock ? end_thread_time : NULL;
	listener->takes_all_times = is_wall_clock;
}
