// The conditions on which a flight recorder writes a dump.
#pragma once
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "dotnet/providers.h"

enum trigger_kind {
	TRIGGER_GC_PAUSE,
	TRIGGER_EXCEPTION,
	TRIGGER_ACTIVITY,
	TRIGGER_CALL,
	TRIGGER_CPU,
	TRIGGER_EVENT,
	TRIGGER_EXIT,
	TRIGGER_OOM,
};

struct trigger {
	enum trigger_kind kind;
	char *text;	    // As the user wrote it.
	uint64_t threshold; // Nanoseconds, or a percentage.
	char *provider;	    // The provider of an event trigger; else NULL.
	char *name;	    // Of an event, an activity or an exception's type; NULL for any of the last two.
	bool is_tracepoint; // The provider is a system of the kernel's.
};

void trigger_free(struct trigger *trigger);
// Sets is_tracepoint. `named` lists the .NET providers that are recorded anyway.
void trigger_classify_provider(struct trigger *trigger, const struct provider_list *named);
// Appends what the trigger needs recorded, as for --providers and --perf-events, each after a comma.
void trigger_add_required_events(const struct trigger *trigger, struct buffer *providers, struct buffer *perf_events);
// Fails with ERROR_INPUT for a CPU trigger whose threshold that many sampled CPUs cannot exceed.
MUST_CHECK int trigger_check_load(const struct trigger *trigger, bool whole_machine, unsigned cpu_count,
				  struct error *err);
