#include "linux/cpu_watch.h"

#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "base/timespec.h"
#include "linux/clock.h"

#define SHORTEST_SLEEP_NS (10 * NS_PER_MS)

// The kernel deletes this folder as the CPU goes, and the next one has another inode number.
static uint64_t read_generation(unsigned cpu)
{
	char path[64];
	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%u/topology", cpu);
	struct stat status;
	return stat(path, &status) == 0 ? status.st_ino : 1;
}

// A CPU that is switched on or off ends with a device event, except in a suspend.
static bool may_have_changed(struct cpu_watch *watch)
{
	uint64_t awake_ns = clock_now_ns();
	uint64_t slept_ns = read_clock_ns(CLOCK_BOOTTIME) - awake_ns;
	long count = file_read_number("/sys/kernel/uevent_seqnum", -1);
	bool may = count < 0 || count != watch->device_event_count || slept_ns > watch->slept_ns + SHORTEST_SLEEP_NS;
	watch->device_event_count = count;
	watch->slept_ns = slept_ns;
	return may;
}

void cpu_watch_init(struct cpu_watch *watch, const struct cpu_list *online)
{
	// With no count of device events, the first check is a full one.
	*watch = (struct cpu_watch){ .cpu_limit = cpu_number_limit(), .device_event_count = -1 };
	watch->generations = xcalloc(watch->cpu_limit, sizeof(*watch->generations));
	for (size_t i = 0; i < online->count; i++)
		if (online->items[i] < watch->cpu_limit)
			watch->generations[online->items[i]] = read_generation(online->items[i]);
}

void cpu_watch_free(struct cpu_watch *watch)
{
	free(watch->generations);
	*watch = (struct cpu_watch){ 0 };
}

void cpu_watch_check(struct cpu_watch *watch, struct cpu_list *arrived)
{
	CLEANUP(cpu_list_free) struct cpu_list online = { 0 };
	if (!may_have_changed(watch))
		return;
	if (cpu_list_read_online(&online, &(struct error){ 0 }) < 0) {
		watch->device_event_count = -1;
		return;
	}
	for (size_t i = 0; i < online.count && online.items[i] < watch->cpu_limit; i++) {
		unsigned cpu = online.items[i];
		uint64_t generation = read_generation(cpu);
		if (generation != watch->generations[cpu])
			cpu_list_add(arrived, cpu);
		watch->generations[cpu] = generation;
	}
}
