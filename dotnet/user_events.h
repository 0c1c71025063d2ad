// The tracepoints through which .NET 10 runtimes write events into the kernel: one for each provider, since a record
// does not name its provider. Immutable once created, so threads may share it. user_events_decoder.h reads the records.
#pragma once
#include "dotnet/providers.h"

struct user_events;

// 0 if tracepoints can be registered; else ERROR_MACHINE with cause and remedy. Mounts tracefs if need be.
MUST_CHECK int user_events_check(struct error *err);
// ERROR_MACHINE with cause and remedy if the kernel has panic_on_warn set: an event over 8 KB would then stop the
// machine. Nothing else here looks at that.
MUST_CHECK int user_events_check_safe(struct error *err);

// Checks, then registers. ERROR_MACHINE on failure, with nothing left behind. Keeps no pointer to providers.
MUST_CHECK int user_events_create(const struct provider_list *providers, struct user_events **ret, struct error *err);
// The kernel removes a tracepoint once its perf events are closed and every runtime has ended its session.
void user_events_destroy(struct user_events *events);
// Call it in place of user_events_destroy if another thread may still read the names. It frees nothing.
void user_events_unregister(const struct user_events *events);

// To pass to a runtime with CollectTracing5. It stays owned by events.
int user_events_fd(const struct user_events *events);
// The default tracepoint for providers->items[index].
const char *user_events_name(const struct user_events *events, size_t index);
// For perf_event_open, in the order of the providers.
const uint32_t *user_events_ids(const struct user_events *events, size_t *count);
