#include "record/sinks/summary.h"

uint64_t source_counts_lost(const struct source_counts *counts)
{
	uint64_t total = 0;
	for (int place = 0; place < LOSS_PLACE_COUNT; place++)
		total += counts->lost[place];
	return total;
}

void summary_add_count_gaps(struct summary *summary)
{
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

uint64_t summary_written(const struct summary *summary)
{
	uint64_t total = 0;
	for (int source = 0; source < SOURCE_COUNT; source++)
		total += summary->sources[source].written;
	return total;
}

uint64_t summary_lost(const struct summary *summary)
{
	uint64_t total = 0;
	for (int source = 0; source < SOURCE_COUNT; source++)
		total += source_counts_lost(&summary->sources[source]);
	return total;
}

void summary_free(struct summary *summary)
{
	for (size_t i = 0; i < summary->hottest_count; i++)
		free(summary->hottest[i].name);
	for (size_t i = 0; i < summary->dump_count; i++) {
		free(summary->dumps[i].path);
		free(summary->dumps[i].reason);
		free(summary->dumps[i].failure);
	}
	free(summary->dumps);
	gaps_free(&summary->gaps);
	free(summary->path);
	*summary = (struct summary){ 0 };
}
