#include "dotnet/buffer_size.h"

#include <fcntl.h>

#include "base/file.h"
#include "linux/cgroup_memory.h"
#include "linux/cgroup_view.h"

#define LEAST_WANTED_MB 512
#define THREADS_PER_MB 3 // A thread can hold a piece of 100 KB that is being sent, and a new one of 200 KB.
#define BASE_MB 64
#define UNKNOWN_FREE_BYTES ((size_t)2 * BASE_MB << 20)
#define MAX_MEMINFO_SIZE 65536

unsigned buffer_mb_for_threads(unsigned thread_count)
{
	return MAX(BASE_MB + thread_count / THREADS_PER_MB, LEAST_WANTED_MB);
}

struct buffer_size buffer_size_within(unsigned wanted_mb, size_t free_bytes)
{
	size_t allowed_mb = MAX(free_bytes / 2 >> 20, 1);
	return (struct buffer_size){ MIN(wanted_mb, allowed_mb), allowed_mb < wanted_mb };
}

static size_t machine_free_memory(void)
{
	static const char key[] = "MemAvailable:";
	CLEANUP(buffer_free) struct buffer text = { 0 };
	const char *line = file_read_all(AT_FDCWD, "/proc/meminfo", MAX_MEMINFO_SIZE, &text) == 0
				   ? strstr(buffer_string(&text), key)
				   : NULL;
	return line ? strtoull(line + strlen(key), NULL, 10) << 10 : SIZE_MAX;
}

// A sidecar's cgroup namespace hides the application's group.
static size_t free_memory_in_own_view(pid_t pid)
{
	struct memory_group group = { 0 };
	CLEANUP(closep) int fd = cgroup_open_own_group(pid, "memory", &group.is_version_1);
	if (fd < 0)
		return UNKNOWN_FREE_BYTES;
	CLEANUP(freep) char *folder = xasprintf("/proc/self/fd/%d/", fd);
	group.folder = folder;
	memory_group_update(&group);
	return group.limit ? memory_group_free_size(&group) : UNKNOWN_FREE_BYTES;
}

static bool is_outside_our_cgroup_namespace(pid_t pid)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	return cgroup_read(pid, &text) == 0 && strstr(buffer_string(&text), ":/..");
}

struct free_memory_job {
	struct job job;
	size_t bytes;
};

static void find_free_memory(struct job *job)
{
	pid_t pid = job->owner;
	size_t in_group = is_outside_our_cgroup_namespace(pid) ? free_memory_in_own_view(pid) : cgroup_memory_free(pid);
	size_t in_machine = machine_free_memory();
	((struct free_memory_job *)job)->bytes = MIN(in_group, in_machine);
}

size_t buffer_free_memory(struct jobs *jobs, pid_t pid)
{
	struct free_memory_job job = { .job = { .run = find_free_memory, .owner = pid } };
	return jobs_call(jobs, &job.job, sizeof(job)) ? job.bytes : UNKNOWN_FREE_BYTES;
}
