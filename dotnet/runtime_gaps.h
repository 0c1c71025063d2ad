// The gaps that come of talking to .NET runtimes.
#pragma once
#include "dotnet/queue.h"
#include "linux/proc.h"

// Sends a gap whose kind is below GAP_RUNTIME_KIND_COUNT, once for the process. added_gaps has a bit for each kind that
// the process already has.
void runtime_gaps_add(struct dotnet_queue *queue, enum gap_kind kind, const struct proc_status *process,
		      uint64_t *added_gaps);
// Sends a gap that affects only that time. until_ns is 0 while it lasts; send it again when it ends.
void runtime_gaps_add_interval(struct dotnet_queue *queue, enum gap_kind kind, const struct proc_status *process,
			       uint64_t from_ns, uint64_t until_ns);

// The likely reason why a provider gave no event, when `process_count` processes were asked for it. The gap borrows the
// provider's name.
struct gap silent_provider_gap(const struct provider *provider, unsigned process_count);
