// Checks which of the things that a recording needs this machine and these privileges allow.
#pragma once
#include <stdbool.h>

#include "base/error.h"

enum capability {
	CAN_SAMPLE_MACHINE,
	CAN_SAMPLE_OWN_PROCESSES,
	CAN_SEE_HOST_PROCESSES,
	CAN_REACH_OTHER_USERS,
	CAN_SEE_CGROUPS,
	CAN_USE_BPF,
	CAN_NAME_KERNEL_FRAMES,
	CAN_USE_TRACEPOINTS,
	CAN_USE_USER_EVENTS,
	CAN_PROBE_ALLOCATORS,
	CAN_PROBE_RETURNS_CHEAPLY,
	CAN_LOCK_BUFFERS,
	CAN_TIME_CALLS,
	CAN_RUN_ON_FILE,
	CAN_NAME_CONTAINERS,
	CAN_RECORD_PODS,
	CAN_READ_MEMORY,
	CAPABILITY_COUNT,
};

struct capability_check {
	const char *key;   // For JSON.
	const char *title; // What a recording gains by it.
	bool available;
	struct error why_not;
};

// It loads the BPF programs and mounts tracefs, as a recording would, but records nothing.
void probe_machine(struct capability_check checks[CAPABILITY_COUNT]);
