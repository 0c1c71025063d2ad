#include "nettrace-format/runtime_events.h"

#include <string.h>

#include "nettrace-format/runtime_layouts.h"

// A field's name is one of these arrays, so its address tells which enumeration the field holds.
const char field_gc_reason[] = "Reason", field_gc_type[] = "Type", field_suspend_reason[] = "Reason",
	   field_pool_reason[] = "Reason", field_allocation_kind[] = "AllocationKind",
	   field_contention_flags[] = "ContentionFlags", field_wait_source[] = "WaitSource";

#define MAX_VALUE_NAMES 12

static const struct {
	const char *field_name;
	const char *names[MAX_VALUE_NAMES];
} enumerations[] = {
	{ field_gc_reason,
	  { "AllocSmall", "Induced", "LowMemory", "Empty", "AllocLarge", "OutOfSpaceSOH", "OutOfSpaceLOH",
	    "InducedNotForced", "Internal", "InducedLowMemory", "InducedCompacting", "LowMemoryHost" } },
	{ field_gc_type, { "NonConcurrentGC", "BackgroundGC", "ForegroundGC" } },
	{ field_suspend_reason,
	  { "SuspendOther", "SuspendForGC", "SuspendForAppDomainShutdown", "SuspendForCodePitching",
	    "SuspendForShutdown", "SuspendForDebugger", "SuspendForGCPrep", "SuspendForDebuggerSweep" } },
	{ field_pool_reason,
	  { "Warmup", "Initializing", "RandomMove", "ClimbingMove", "ChangePoint", "Stabilizing", "Starvation",
	    "ThreadTimedOut", "CooperativeBlocking" } },
	{ field_allocation_kind, { "Small", "Large", "Pinned" } },
	{ field_contention_flags, { "Managed", "Native" } },
	{ field_wait_source, { "Unknown", "MonitorWait" } },
};

const char *runtime_event_value_name(const struct field *field, uint64_t value)
{
	for (size_t i = 0; i < ARRAY_SIZE(enumerations); i++)
		if (field->name == enumerations[i].field_name && value < MAX_VALUE_NAMES)
			return enumerations[i].names[value];
	return NULL;
}

bool runtime_event_field_is_hex(const struct field *field)
{
	return field->count == FIELD_COUNT_HEX && field->type != FIELD_STRUCT && !field_has_element(field->type);
}

// collect-linux states version 0 for every event, and records only runtimes that send the newest. Those send both
// versions of a method's events, of which the first fits either.
static unsigned likely_version(const struct event_schema *declared)
{
	if (declared->version)
		return declared->version;
	return declared->id == RUNTIME_METHOD_LOAD || declared->id == RUNTIME_METHOD_UNLOAD ? 1 : UINT8_MAX;
}

// The row of the newest version that is not above that one; failing that, of the oldest.
static const struct built_in_event *find_event(const struct built_in_provider *provider, uint32_t id, unsigned version)
{
	const struct built_in_event *best = NULL;
	for (size_t i = 0; i < provider->event_count; i++) {
		const struct built_in_event *event = &provider->events[i];
		if (event->id == id && (!best || event->version <= version))
			best = event;
	}
	return best;
}

struct event_schema runtime_event_describe(const struct event_schema *declared)
{
	struct event_schema described = *declared;
	unsigned version = likely_version(declared);
	for (const struct built_in_provider *provider = built_in_providers; provider->name; provider++) {
		const struct built_in_event *event = strcmp(provider->name, declared->provider) == 0
							     ? find_event(provider, declared->id, version)
							     : NULL;
		if (!event)
			continue;
		described.name = event->name;
		if (event->fields && event->version <= version) {
			described.fields = event->fields;
			described.field_count = event->field_count;
		}
	}
	return described;
}
