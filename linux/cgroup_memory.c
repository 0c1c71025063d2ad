#include "linux/cgroup_memory.h"

#include <fcntl.h>

#include "base/file.h"
#include "linux/cgroup.h"
#include "linux/cgroup_view.h"

#define NO_LIMIT ((size_t)1 << 62) // Version 1 shows none as a number just below 2^63.
#define MAX_FILE_SIZE 65536

// The text starts with a newline, so that every key follows one. NULL if the file cannot be read.
static const char *read_file(const struct memory_group *group, const char *name, struct buffer *text)
{
	CLEANUP(freep) char *path = xasprintf("%s/%s", group->folder, name);
	text->size = 0;
	buffer_u8(text, '\n');
	return file_read_all(AT_FDCWD, path, MAX_FILE_SIZE, text) == 0 ? buffer_string(text) : NULL;
}

// The number after a key, which has the form "\nname ". A word, such as "max", gives the fallback too.
static size_t find_number(const char *text, const char *key, size_t fallback)
{
	const char *start = text ? strstr(text, key) : NULL;
	if (!start)
		return fallback;
	start += strlen(key);
	char *end;
	size_t number = strtoull(start, &end, 10);
	return end == start ? fallback : MIN(number, NO_LIMIT);
}

static void update_version_1(struct memory_group *group, struct buffer *text)
{
	size_t limit = find_number(read_file(group, "memory.limit_in_bytes", text), "\n", group->limit);
	const char *stat = read_file(group, "memory.stat", text);
	if (!stat)
		return;
	// A container sees no folder above its own. This tells of the limits there.
	size_t inherited = strchr(group->folder, '\0')[-1] == '/'
				   ? find_number(stat, "\nhierarchical_memory_limit ", NO_LIMIT)
				   : NO_LIMIT;
	group->limit = MIN(limit, inherited);
	group->user_size = find_number(stat, "\ntotal_rss ", 0) + find_number(stat, "\ntotal_shmem ", 0);
}

static void update_version_2(struct memory_group *group, struct buffer *text)
{
	if (!read_file(group, "memory.max", text))
		return;
	size_t max = find_number(buffer_string(text), "\n", NO_LIMIT);
	size_t high = find_number(read_file(group, "memory.high", text), "\n", NO_LIMIT);
	group->limit = MIN(max, high);
	const char *stat = group->limit < NO_LIMIT ? read_file(group, "memory.stat", text) : NULL;
	if (!stat)
		return;
	group->user_size = find_number(stat, "\nanon ", 0) + find_number(stat, "\nshmem ", 0);
	// Linux before 5.18 gives no total of the kernel's memory.
	size_t parts = find_number(stat, "\nkernel_stack ", 0) + find_number(stat, "\npagetables ", 0) +
		       find_number(stat, "\nslab ", 0);
	size_t kernel = find_number(stat, "\nkernel ", parts), caches = find_number(stat, "\nslab_reclaimable ", 0);
	group->kernel_size = kernel - MIN(kernel, caches) + find_number(stat, "\nsock ", 0);
}

void memory_group_update(struct memory_group *group)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	(group->is_version_1 ? update_version_1 : update_version_2)(group, &text);
}

static bool has_memory_controller(const char *controllers)
{
	CLEANUP(freep) char *list = xasprintf(",%s,", controllers);
	return strstr(list, ",memory,");
}

struct memory_groups memory_groups_find_in(char *text, const char *root)
{
	struct memory_groups groups = { 0 };
	const char *controllers;
	for (char *path; (path = cgroup_next_path(&text, &controllers));) {
		// A path with ".." lies outside our cgroup namespace, whose limits are not that process's.
		if ((*controllers && !has_memory_controller(controllers)) || strstr(path, "/.."))
			continue;
		if (strcmp(path, "/") == 0)
			*path = '\0';
		// Up to the top, which in a container is the container's own group. Only its folder ends in a slash.
		for (char *end = strchr(path, '\0'); end; end = strrchr(path, '/')) {
			*end = '\0';
			struct memory_group group = { .folder = xasprintf("%s%s%s%s", root, *controllers ? "/" : "",
									  controllers, *path ? path : "/"),
						      .is_version_1 = *controllers,
						      .limit = NO_LIMIT };
			memory_group_update(&group);
			if (group.limit < NO_LIMIT)
				*ARRAY_PUSH(groups.items, groups.count, groups.capacity) = group;
			else
				free(group.folder);
		}
	}
	return groups;
}

struct memory_groups memory_groups_find(pid_t pid)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	return memory_groups_find_in(cgroup_read(pid, &text) == 0 ? buffer_string(&text) : NULL, cgroup_root());
}

void memory_groups_free(struct memory_groups *groups)
{
	for (size_t i = 0; i < groups->count; i++)
		free(groups->items[i].folder);
	free(groups->items);
	*groups = (struct memory_groups){ 0 };
}

size_t cgroup_memory_free(pid_t pid)
{
	CLEANUP(memory_groups_free) struct memory_groups groups = memory_groups_find(pid);
	size_t least = SIZE_MAX;
	for (size_t i = 0; i < groups.count; i++)
		least = MIN(least, memory_group_free_size(&groups.items[i]));
	return least;
}
