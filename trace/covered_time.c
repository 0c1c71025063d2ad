// The times that a host's files cover.
#include "base/sorted.h"
#include "trace/trace.h"

static const struct time_stretch *stretch_at(const struct trace_host *host, uint64_t time_ns)
{
	if (host->stretch_count == 1)
		return host->stretches;
	size_t count = COUNT_UP_TO(host->stretches, host->stretch_count, from_ns, time_ns);
	return &host->stretches[count ? count - 1 : 0];
}

uint64_t trace_covered_until(const struct trace_process *process, uint64_t time_ns)
{
	return stretch_at(process->host, time_ns)->to_ns;
}

uint64_t trace_covered_since(const struct trace_process *process, uint64_t time_ns)
{
	return stretch_at(process->host, time_ns)->from_ns;
}

uint64_t stretches_overlap_ns(const struct time_stretch *stretches, size_t count, uint64_t start_ns, uint64_t end_ns)
{
	uint64_t overlap_ns = 0;
	for (size_t i = COUNT_UP_TO(stretches, count, to_ns, start_ns);
	     start_ns < end_ns && i < count && stretches[i].from_ns < end_ns; i++)
		overlap_ns += MIN(end_ns, stretches[i].to_ns) - MAX(start_ns, stretches[i].from_ns);
	return overlap_ns;
}

static int compare_stretches(const void *left, const void *right)
{
	const struct time_stretch *a = left, *b = right;
	return (a->from_ns > b->from_ns) - (a->from_ns < b->from_ns);
}

size_t stretches_join(struct time_stretch *stretches, size_t count)
{
	if (!count)
		return 0;
	qsort(stretches, count, sizeof(*stretches), compare_stretches);
	struct time_stretch *last = stretches;
	for (size_t i = 1; i < count; i++) {
		if (stretches[i].from_ns <= last->to_ns)
			last->to_ns = MAX(last->to_ns, stretches[i].to_ns);
		else
			*++last = stretches[i];
	}
	return last - stretches + 1;
}
