// The metric `alloc`.
#include "nettrace-format/runtime_events.h"
#include "trace/allocations.h"
#include "trace/metric_feed.h"

struct alloc_metric {
	struct metric_feed feed;
	bool samples_allocations[]; // By process index.
};

static int sample_allocation(void *context, const struct trace_event *event)
{
	struct alloc_metric *alloc = context;
	bool *samples_allocations = &alloc->samples_allocations[event->thread->process->index];
	uint64_t bytes;
	if (!trace_allocation_bytes(event, samples_allocations, &bytes))
		return 0;
	struct cursor kind = event->payload; // A tick has its amount first.
	cursor_skip(&kind, event->type->role == ROLE_ALLOCATION_TICK ? sizeof(uint32_t) : 0);
	struct trace_sample sample = { event->time_ns,
				       bytes,
				       event->thread,
				       metric_feed_stack(&alloc->feed, event),
				       .label = metric_feed_label(&alloc->feed, event, "TypeName"),
				       .is_large_object = cursor_u32(&kind) == ALLOCATION_KIND_LARGE };
	bytes = metric_feed_with_stand_ins(&alloc->feed, sample, true);
	if (bytes && event->type->role == ROLE_ALLOCATION_TICK)
		metric_feed_doubt(
			&alloc->feed, bytes,
			"AllocationTick fires at a fixed count of bytes. Each process's total is right, and each stack "
			"shown did allocate; but where allocations take turns, one can get the others' shares. On .NET "
			"10 and later, --profile allocations has no such bias.");
	return 0;
}

void metric_source_alloc(const struct metric_feed *feed, struct trace_listener *listener)
{
	struct alloc_metric *alloc =
		xcalloc(1, sizeof(*alloc) + trace_contents(feed->trace)->process_count * sizeof(bool));
	alloc->feed = *feed;
	listener->context = alloc;
	listener->release = free;
	listener->visit = sample_allocation;
	listener->takes_all_times = true;
}
