#include "analysis/diagnosis/disk_waits.h"

#include "trace/needs.h"

static void add_wait(void *sums, const struct trace_sample *sample)
{
	if (sample->purpose != PURPOSE_DISK)
		return;
	struct trace_sample blocked = *sample;
	blocked.weight -= MIN(sample->runnable_ns, sample->weight);
	stack_sums_add(sums, &blocked);
}

static int begin(void *state, struct trace_scan *scan, struct error *err)
{
	(void)err;
	struct disk_waits *waits = state;
	waits->sums.grouping = GROUP_BY_PROCESS;
	metric_listen(scan, &(struct metric){ METRIC_OFF_CPU, .detail = STACK_OF_LINES }, add_wait, &waits->sums);
	return 0;
}

static int finish(void *state, const struct trace_scan *scan, struct result *result, struct error *err)
{
	(void)scan, (void)result, (void)err;
	stack_sums_finish(&((struct disk_waits *)state)->sums);
	return 0;
}

static void release(void *state)
{
	stack_sums_free(&((struct disk_waits *)state)->sums);
}

const struct analysis disk_waits_analysis = {
	.name = "disk-waits",
	.needs = NEED_WAITS,
	.state_size = sizeof(struct disk_waits),
	.begin = begin,
	.finish = finish,
	.release = release,
};
