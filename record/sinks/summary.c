#include "record/sinks/summary.h"

void trace_report_add(struct trace_report *total, const struct trace_report *trace)
{
	total->bytes += trace->bytes;
	total->duration_ns += trace->duration_ns;
	total->late_count += trace->late_count;
	total->later_wait_parts += trace->later_wait_parts;
	for (enum source source = 0; source < SOURCE_COUNT; source++) {
		total->sources[source].written += trace->sources[source].written;
		for (enum loss_place place = 0; place < LOSS_PLACE_COUNT; place++)
			total->sources[source].lost[place] += trace->sources[source].lost[place];
	}
}

void summary_finish(struct summary *summary)
{
	summary->ring_written = sources_written(summary->sources);
	summary->ring_lost = sources_lost(summary->sources);
	struct trace_report total = summary->trace;
	for (size_t i = 0; i < summary->dump_count; i++)
		trace_report_add(&total, &summary->dumps[i].trace);
	memcpy(summary->sources, total.sources, sizeof(summary->sources));
	summary->retimed = total.late_count;
	summary->later_wait_parts = total.later_wait_parts;

	static const enum gap_kind kinds[LOSS_PLACE_COUNT] = {
		[LOST_IN_KERNEL] = GAP_LOST_IN_KERNEL,
		[LOST_IN_RUNTIME] = GAP_LOST_IN_RUNTIME,
		[LOST_IN_RECORDER] = GAP_LOST_IN_RECORDER,
	};
	for (enum source source = 0; source < SOURCE_COUNT; source++) {
		for (enum loss_place place = 0; place < LOSS_PLACE_COUNT; place++) {
			uint64_t count = summary->sources[source].lost[place];
			if (count)
				gaps_add(&summary->gaps,
					 &(struct gap){ .kind = kinds[place], .source = source, .count = count });
		}
	}
	if (summary->retimed)
		gaps_add(
			&summary->gaps,
			&(struct gap){ .kind = GAP_LATE_EVENTS, .source = SOURCE_RECORDER, .count = summary->retimed });
}

uint64_t sources_written(const struct source_counts sources[SOURCE_COUNT])
{
	uint64_t total = 0;
	for (int source = 0; source < SOURCE_COUNT; source++)
		total += sources[source].written;
	return total;
}

uint64_t sources_lost(const struct source_counts sources[SOURCE_COUNT])
{
	uint64_t total = 0;
	for (int source = 0; source < SOURCE_COUNT; source++)
		for (int place = 0; place < LOSS_PLACE_COUNT; place++)
			total += sources[source].lost[place];
	return total;
}

void summary_free(struct summary *summary)
{
	for (size_t i = 0; i < summary->hottest_count; i++)
		free(summary->hottest[i].name);
	for (size_t i = 0; i < summary->dump_count; i++) {
		free(summary->dumps[i].trace.path);
		free(summary->dumps[i].reason);
		free(summary->dumps[i].failure);
	}
	free(summary->dumps);
	gaps_free(&summary->gaps);
	free(summary->trace.path);
	free(summary->path);
	*summary = (struct summary){ 0 };
}
