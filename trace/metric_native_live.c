// The metric `native-live`.
#include "base/alloc.h"
#include "trace/metric_feed.h"
#include "trace/native_blocks.h"

static void sample_survivor(void *context, const struct sampled_block *block)
{
	struct metric_feed *feed = context;
	struct trace_sample sample = { block->time_ns, sampled_block_live_weight(block), block->thread, block->stack,
				       .label = trace_keep_text(feed->trace, block->is_mapping ? "mmap" : "malloc") };
	if (metric_feed_with_stand_ins(feed, sample, true) && feed->metric.findings)
		feed->metric.findings->variance += sampled_block_variance(block);
}

void metric_source_native_live(const struct metric_feed *feed, struct trace_listener *listener)
{
	*listener = native_blocks_listener(feed->trace, feed->scope,
					   (struct block_observer){ xmemdup(feed, sizeof(*feed)), feed->metric.detail,
								    .survived = sample_survivor, .release = free });
}
