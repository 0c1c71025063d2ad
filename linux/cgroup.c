#include "linux/cgroup.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"

#define MAX_DEPTH 32
#define MAX_LIST_SIZE (64 << 20)

char *cgroup_next_path(char **text, const char **controllers)
{
	for (char *line; (line = strsep(text, "\n"));) {
		strsep(&line, ":");
		*controllers = strsep(&line, ":");
		if (line)
			return line;
	}
	return NULL;
}

char *cgroup_choose_path(const char *text)
{
	CLEANUP(freep) char *copy = xstrdup(text);
	const char *best = "/", *controllers;
	int best_rank = 0;
	char *rest = copy;
	for (const char *path; (path = cgroup_next_path(&rest, &controllers));) {
		int rank = cgroup_find_container(path) ? 3 : !*controllers ? 2 : 1;
		if (strcmp(path, "/") != 0 &&
		    (rank > best_rank || (rank == best_rank && strlen(path) > strlen(best)))) {
			best = path;
			best_rank = rank;
		}
	}
	return xstrdup(best);
}

const char *cgroup_find_container(const char *path)
{
	static const char monitor[] = "conmon-"; // CRI-O's and Podman's helper runs beside the container, under its id.
	const char *found = NULL;
	for (const char *at = path; *at;) {
		size_t length = strspn(at, "0123456789abcdef");
		bool is_monitor = (size_t)(at - path) >= strlen(monitor) &&
				  memcmp(at - strlen(monitor), monitor, strlen(monitor)) == 0;
		if (length == CONTAINER_ID_LENGTH && !is_monitor)
			found = at;
		at += MAX(length, 1);
	}
	return found;
}

static bool is_group(int folder_fd, const char *name)
{
	CLEANUP(freep) char *list = xasprintf("%s/cgroup.procs", name);
	return faccessat(folder_fd, list, F_OK, 0) == 0;
}

char *cgroup_normalize(const char *typed)
{
	typed += strspn(typed, " \t");
	const char *after_colons = strstr(typed, "::/"); // A whole line of /proc/PID/cgroup.
	typed = after_colons ? after_colons + 2 : typed;
	if (text_starts_with(typed, CGROUP_ROOT)) {
		typed += strlen(CGROUP_ROOT);
		typed += strspn(typed, "/");
		if (!is_group(AT_FDCWD, CGROUP_ROOT)) // Version 1: next comes the hierarchy's folder.
			typed += strcspn(typed, "/");
	}
	char *path = xasprintf("/%s", typed + strspn(typed, "/"));
	for (size_t length = strlen(path); length > 1 && strchr("/ \t\r\n", path[length - 1]);)
		path[--length] = '\0';
	return path;
}

unsigned cgroup_climb(const char **path)
{
	unsigned count = 0;
	for (; text_starts_with(*path, "/..") && (!(*path)[3] || (*path)[3] == '/'); *path += 3)
		count++;
	*path += strcmp(*path, "/") == 0;
	return count;
}

bool cgroup_is_out_of_sight(const char *path)
{
	return cgroup_climb(&path) > 0;
}

bool cgroup_contains(const char *group, const char *path)
{
	unsigned group_height = cgroup_climb(&group), height = cgroup_climb(&path);
	size_t length = strlen(group);
	if (!length)
		return height <= group_height;
	return height == group_height && strncmp(path, group, length) == 0 && (!path[length] || path[length] == '/');
}

static bool list_group(int parent_fd, const char *name, int depth, struct buffer *pids)
{
	int fd = openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *group = fd < 0 ? NULL : fdopendir(fd);
	if (!group) {
		closep(&fd);
		return false;
	}
	CLEANUP(buffer_free) struct buffer text = { 0 };
	char *next = file_read_all(fd, "cgroup.procs", MAX_LIST_SIZE, &text) < 0 ? "" : buffer_string(&text);
	for (char *end;; next = end) {
		pid_t pid = strtol(next, &end, 10);
		if (end == next)
			break;
		if (pid > 0) // Processes outside our PID namespace are listed as 0.
			buffer_put(pids, &pid, sizeof(pid));
	}
	buffer_free(&text);
	for (const struct dirent *entry; depth < MAX_DEPTH && (entry = readdir(group));)
		if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			list_group(fd, entry->d_name, depth + 1, pids);
	closedir(group);
	return true;
}

static bool list_in_hierarchy(const char *root, const char *hierarchy, const char *path, struct buffer *pids)
{
	CLEANUP(freep) char *folder = xasprintf("%s/%s%s", root, hierarchy, path);
	return is_group(AT_FDCWD, folder) && (!pids || list_group(AT_FDCWD, folder, 0, pids));
}

bool cgroup_list_processes(const char *root, const char *path, struct buffer *pids)
{
	if (strstr(path, "/.."))
		return false;
	if (is_group(AT_FDCWD, root))
		return list_in_hierarchy(root, "", path, pids);
	bool found = false;
	DIR *hierarchies = opendir(root);
	for (const struct dirent *entry; hierarchies && (entry = readdir(hierarchies));)
		if (entry->d_type == DT_DIR && entry->d_name[0] != '.')
			found |= list_in_hierarchy(root, entry->d_name, path, pids);
	if (hierarchies)
		closedir(hierarchies);
	return found;
}
