// Has the sources open their events on a CPU that comes online. The kernel ends a CPU's events when it goes offline,
// and brings none back.
#pragma once
#include "record/sources/source.h"

#define HOTPLUG_CHECK_INTERVAL_NS (250 * NS_PER_MS)

// Each arrival becomes a gap.
void hotplug_check(const struct source_context *context, struct event_source *const *sources, size_t source_count);
