// Notices CPUs that come online, also those that went and returned between two checks, as all but one do in a suspend.
#pragma once
#include <stdint.h>

#include "linux/cpus.h"

struct cpu_watch {
	uint64_t *generations; // By CPU. Each stay online has another, and 0 is none.
	unsigned cpu_limit;
	long device_event_count;
	uint64_t slept_ns;
};

// Call it before events are opened on those CPUs.
void cpu_watch_init(struct cpu_watch *watch, const struct cpu_list *online);
void cpu_watch_free(struct cpu_watch *watch);

// Adds the CPUs that have come online since the last check. While no device changes, it reads one small file.
void cpu_watch_check(struct cpu_watch *watch, struct cpu_list *arrived);
