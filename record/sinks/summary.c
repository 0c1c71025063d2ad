#include "record/sinks/summary.h"

uint64_t source_counts_lost(const struct source_counts *counts)
{
	uint64_t total = 0;
	for (int place = 0; place < LOSS_PLACE_COUNT; place++)
		total += counts->lost[place];
	return total;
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
	notes_free(&summary->notes);
	free(summary->path);
	*summary = (struct summary){ 0 };
}
