#include "dotnet/runtime_gaps.h"

#include <string.h>

#include "linux/clock.h"
#include "nettrace-format/schema.h"

void runtime_gaps_add_interval(struct dotnet_queue *queue, enum gap_kind kind, const struct proc_status *process,
			       uint64_t from_ns, uint64_t until_ns)
{
	queue_put_gap(queue, &(struct gap){ .kind = kind,
					    .time_ns = clock_now_ns(),
					    .from_ns = from_ns,
					    .until_ns = until_ns,
					    .pid = process->pid,
					    .process_name = process->comm });
}

void runtime_gaps_add(struct dotnet_queue *queue, enum gap_kind kind, const struct proc_status *process,
		      uint64_t *added_gaps)
{
	if (!(*added_gaps & UINT64_C(1) << kind))
		runtime_gaps_add_interval(queue, kind, process, 0, 0);
	*added_gaps |= UINT64_C(1) << kind;
}

struct gap silent_provider_gap(const struct provider *provider, unsigned process_count)
{
	struct gap gap = { .provider = provider->name, .keywords = provider->keywords, .level = provider->level };
	if (provider->keywords != UINT64_MAX)
		gap.remedy = "A * before the name, with no keywords, selects all of them.";
	if (!process_count)
		gap.kind = GAP_PROVIDER_NOT_REACHED;
	else if (provider_is_built_in(provider->name))
		gap.kind = GAP_PROVIDER_IDLE;
	else if (!provider->keywords)
		gap.kind = GAP_PROVIDER_WITHOUT_KEYWORDS;
	else if (provider->level && provider->level < EVENT_LEVEL_VERBOSE)
		gap.kind = GAP_PROVIDER_SILENT_AT_LEVEL;
	else
		gap.kind = GAP_PROVIDER_SILENT;
	return gap;
}
