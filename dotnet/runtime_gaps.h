// The gaps that come of talking to .NET runtimes.
#pragma once
#include "dotnet/providers.h"
#include "events/gaps.h"
#include "linux/proc.h"

// Adds a gap whose kind is below GAP_RUNTIME_KIND_COUNT, once for the process. `noted` has a bit for each kind that
// the process already has.
void runtime_gaps_add(struct gaps *gaps, enum gap_kind kind, const struct proc_status *process, uint64_t *added_gaps);

// The likely reason why a provider gave no event, when `process_count` processes were asked for it. The gap borrows the
// provider's name.
struct gap silent_provider_gap(const struct provider *provider, unsigned process_count);
