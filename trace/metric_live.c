// The metric `live`. Its samples come after the scan, in no order of time.
#include "trace/live_objects.h"
#include "trace/metric_feed.h"

struct live_metric {
	struct live_objects objects;
	struct metric_feed feed;
};

static void give_samples(void *context)
{
	struct live_metric *live = context;
	live_objects_estimate(&live->objects);
	for (size_t i = 0; i < live->objects.count; i++) {
		const struct live_object *object = &live->objects.items[i];
		if (!object->is_in_scope || !live_object_weight(object))
			continue;
		struct trace_sample sample = { MAX(object->allocated_ns, 0),
					       live_object_weight(object),
					       object->thread,
					       object->stack,
					       .label = object->type,
					       .is_continuation = object->fate == FATE_UNEXAMINED };
		uint64_t bytes = metric_feed_with_stand_ins(&live->feed, sample, true);
		if (bytes && object->is_tick)
			metric_feed_doubt(
				&live->feed, bytes,
				"Before .NET 10 the runtime samples at a fixed count of bytes. Each stack shown "
				"did allocate what survives; but where allocations take turns in a fixed "
				"rhythm, a leak can seem larger or smaller than it is, or be missed.");
	}
}

static void release(void *context)
{
	live_objects_free(context);
	free(context);
}

void metric_source_live(const struct metric_feed *feed, struct trace_listener *listener)
{
	struct live_metric *live = xmalloc(sizeof(*live));
	live->feed = *feed;
	live_objects_listen(&live->objects, feed->trace, feed->scope, feed->metric.detail, listener);
	listener->end = give_samples;
	listener->release = release;
}
