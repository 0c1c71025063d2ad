// What a recording switched on, as its trace says it. The kinds and the kernel sources' names are a contract.
#pragma once
#include "base/buffer.h"
#include "nettrace-format/schema.h"

#define SWITCH_PROFILE "profile"
#define SWITCH_KERNEL "kernel"
#define SWITCH_PERF_EVENTS "perf-events" // The name is the list, as it was typed.
#define SWITCH_PROVIDER "provider"
#define SWITCH_SPANS "spans" // The name is a source, or a prefix and "*".
#define SWITCH_METER "meter"

#define KERNEL_NAME_CPU "cpu-samples"
#define KERNEL_NAME_WAITS "waits"
#define KERNEL_NAME_SOFT_FAULTS "soft-page-faults"
#define KERNEL_NAME_HARD_FAULTS "hard-page-faults"
#define KERNEL_NAME_DISK_IO "disk-io"
#define KERNEL_NAME_SYSTEM_CALLS "system-calls"
#define KERNEL_NAME_CALLS "calls"
#define KERNEL_NAME_FILE_IO "file-io"
#define KERNEL_NAME_SOCKET_IO "socket-io"
#define KERNEL_NAME_NATIVE_BLOCKS "native-blocks"

struct switched_on {
	const char *kind, *name;
	uint64_t keywords; // These two are 0 but for a provider.
	uint32_t level;
};

// A provider's events come only from the runtimes that the recorder has reached.
struct reached_runtime {
	bool is_reached;
	bool has_event_sources;
	uint32_t version; // The major one; 0 if it is unknown.
};

// Text Kind, text Name, u64 Keywords, u32 Level. These follow RecordingBegan.
extern const struct event_schema own_switched_on;
// u32 Version, u32 EventSources. It is an event of the process.
extern const struct event_schema own_runtime;
// No fields. All sessions have started in a process that was already running.
extern const struct event_schema own_attached;
// Text Profile, u32 Paused. From now on, its process gives none of that profile's events, or gives them again.
extern const struct event_schema own_sampling;

void switched_on_put(struct buffer *payload, const struct switched_on *item);
void reached_runtime_put(struct buffer *payload, const struct reached_runtime *runtime);
