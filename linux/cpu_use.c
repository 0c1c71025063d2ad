#include "linux/cpu_use.h"

#include <fcntl.h>
#include <sched.h>

#include "base/file.h"
#include "linux/cgroup.h"
#include "linux/cgroup_view.h"

#define MAX_FILE_SIZE (4 << 20)
#define THROTTLES_KEY "\nnr_throttled "
#define SPARE_PERCENT 25

// The columns of /proc/stat.
enum {
	COLUMN_IDLE = 3,
	COLUMN_IO_WAIT,
	COLUMN_COUNT = 8
};

static void add_ticks(struct cpu_use *use, char *text, const cpu_set_t *allowed)
{
	while ((text = strstr(text, "\ncpu"))) {
		unsigned long cpu = strtoul(text + strlen("\ncpu"), &text, 10);
		for (unsigned column = 0; cpu < CPU_SETSIZE && CPU_ISSET(cpu, allowed) && column < COLUMN_COUNT;
		     column++) {
			uint64_t ticks = strtoull(text, &text, 10);
			use->all_ticks += ticks;
			use->idle_ticks += column == COLUMN_IDLE || column == COLUMN_IO_WAIT ? ticks : 0;
		}
	}
}

// Cuts the path up.
static uint64_t count_throttles(const char *controllers, char *path)
{
	uint64_t count = 0;
	for (char *end = strchr(path, '\0'); end; end = strrchr(path, '/')) {
		*end = '\0';
		CLEANUP(freep) char *file = xasprintf("%s/%s%s/cpu.stat", cgroup_root(), controllers, path);
		CLEANUP(buffer_free) struct buffer text = { 0 };
		const char *line = file_read_all(AT_FDCWD, file, MAX_FILE_SIZE, &text) == 0
					   ? strstr(buffer_string(&text), THROTTLES_KEY)
					   : NULL;
		count += line ? strtoull(line + strlen(THROTTLES_KEY), NULL, 10) : 0;
	}
	return count;
}

struct cpu_use cpu_use_read(pid_t pid)
{
	CLEANUP(buffer_free) struct buffer times = { 0 }, groups = { 0 };
	struct cpu_use use = { 0 };
	cpu_set_t allowed;
	// A group outside our cgroup namespace may have a quota that we cannot see.
	if (sched_getaffinity(pid, sizeof(allowed), &allowed) < 0 || cgroup_read(pid, &groups) < 0 ||
	    strstr(buffer_string(&groups), "/..") || file_read_all(AT_FDCWD, "/proc/stat", MAX_FILE_SIZE, &times) < 0)
		return use;
	add_ticks(&use, buffer_string(&times), &allowed);
	char *text = buffer_string(&groups);
	const char *controllers;
	for (char *path; (path = cgroup_next_path(&text, &controllers));)
		if (!*controllers || strstr(controllers, "cpu"))
			use.throttle_count += count_throttles(controllers, path);
	return use;
}

bool cpu_use_has_spare(struct cpu_use from, struct cpu_use to)
{
	return from.all_ticks && to.all_ticks > from.all_ticks && to.idle_ticks > from.idle_ticks &&
	       to.throttle_count == from.throttle_count &&
	       (to.idle_ticks - from.idle_ticks) * 100 >= (to.all_ticks - from.all_ticks) * SPARE_PERCENT;
}
