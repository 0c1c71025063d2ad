#include "linux/maps.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/file.h"
#include "base/open_files.h"
#include "base/text.h"
#include "linux/perf_file_id.h"
#include "linux/proc.h"

#define MAX_OVERLAYS 32

// "start-end rwxp offset major:minor inode   path"
static bool parse_line(char *line, struct mapping *ret)
{
	char *next = line;
	*ret = (struct mapping){ .start = strtoull(next, &next, 16) };
	if (*next != '-')
		return false;
	ret->end = strtoull(next + 1, &next, 16);
	if (strnlen(next, 6) < 6)
		return false;
	ret->executable = next[3] == 'x';
	ret->offset = strtoull(next + 5, &next, 16);
	unsigned major = strtoul(next, &next, 16);
	if (*next != ':')
		return false;
	unsigned minor = strtoul(next + 1, &next, 16);
	ret->file.device = makedev(major, minor);
	ret->file.inode = strtoull(next, &next, 10);
	ret->path = next + strspn(next, " ");
	return ret->start < ret->end;
}

bool maps_next(char **text, struct mapping *ret)
{
	for (char *line; (line = strsep(text, "\n"));)
		if (parse_line(line, ret))
			return true;
	return false;
}

bool mapping_is_anonymous(const struct mapping *mapping)
{
	static const char *const prefixes[] = { "//anon", "/memfd:doublemapper", "/dev/zero", "/anon_hugepage",
						"/SYSV" };
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(mapping->path, prefixes[i]))
			return true;
	return !mapping->file.inode && strcmp(mapping->path, "[vdso]") != 0;
}

char *path_without_deleted(const char *path)
{
	static const char suffix[] = " (deleted)";
	size_t length = strlen(path), suffix_length = strlen(suffix);
	bool deleted = length > suffix_length && strcmp(path + length - suffix_length, suffix) == 0;
	return xstrndup(path, deleted ? length - suffix_length : length);
}

// Looks among our own mappings for the one at an address, or else for the one with a path.
static bool find_own_mapping(const void *address, const char *path, struct mapping *ret)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	if (proc_read(0, "maps", &text) < 0)
		return false;
	for (char *rest = buffer_string(&text); maps_next(&rest, ret);) {
		bool found = path ? strcmp(ret->path, path) == 0 : ret->start == (uintptr_t)address;
		ret->path = NULL;
		if (found)
			return true;
	}
	return false;
}

static bool is_same_id(struct file_id a, const struct file_id *b)
{
	return a.device == b->device && a.inode == b->inode;
}

// A mapping comes from /proc or from perf_event, and either can differ from stat. So the kernel is asked what it calls
// this file there.
static bool is_same_file(int fd, const struct file_id *wanted)
{
	struct stat status;
	if (fstat(fd, &status) == 0 && is_same_id((struct file_id){ status.st_dev, status.st_ino }, wanted))
		return true;
	void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0); // Nothing is read through it.
	if (page == MAP_FAILED)
		return false;
	struct mapping own;
	bool same = find_own_mapping(page, NULL, &own) && is_same_id(own.file, wanted);
	munmap(page, 1);
	struct file_id id;
	return same || (perf_file_id_read(fd, &id) && is_same_id(id, wanted));
}

// Closes path_fd, which may be a negative errno.
static int open_if_same(int path_fd, const struct file_id *wanted)
{
	if (path_fd < 0)
		return path_fd;
	CLEANUP(closep) int fd = file_reopen_regular(path_fd);
	close(path_fd);
	return fd >= 0 && !is_same_file(fd, wanted) ? -ESTALE : TAKE_FD(fd);
}

// From Linux 6.7 to 6.17, perf_event gives a path on overlayfs from the top of the overlay, wherever that is mounted.
static int open_in_overlays(const struct mapping *mapping, pid_t pid, int root_fd)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	FILE *mounts = proc_read(pid, "mounts", &text) == 0 && text.size ? fmemopen(text.data, text.size, "r") : NULL;
	if (!mounts)
		return -ENOENT;
	char line[2 * PATH_MAX];
	struct mntent mount;
	int fd = -ENOENT;
	for (int tries = 0; fd < 0 && tries < MAX_OVERLAYS && getmntent_r(mounts, &mount, line, sizeof(line));) {
		if (strcmp(mount.mnt_type, "overlay") != 0 || strcmp(mount.mnt_dir, "/") == 0)
			continue;
		CLEANUP(freep) char *path = xasprintf("%s%s", mount.mnt_dir, mapping->path);
		fd = open_if_same(file_locate_in_root(root_fd, path, 0), &mapping->file);
		tries++;
	}
	fclose(mounts);
	return fd;
}

int mapping_open_file(const struct mapping *mapping, const pid_t *pids, size_t pid_count)
{
	char link[64];
	snprintf(link, sizeof(link), "map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
	int fd = open_if_same(proc_open(pids[0], link, O_PATH), &mapping->file);
	for (size_t i = 0; fd < 0 && i < pid_count; i++) {
		CLEANUP(closep) int root_fd = proc_open_root(pids[i]);
		if (root_fd >= 0)
			fd = open_if_same(file_locate_in_root(root_fd, mapping->path, 0), &mapping->file);
	}
	for (size_t i = 0; fd < 0 && i < pid_count; i++) {
		CLEANUP(closep) int root_fd = proc_open_root(pids[i]);
		if (root_fd < 0)
			continue;
		int found_fd = open_in_overlays(mapping, pids[i], root_fd);
		return found_fd < 0 ? fd : found_fd;
	}
	return fd;
}

int vdso_open(void)
{
	struct mapping vdso;
	if (!find_own_mapping(NULL, "[vdso]", &vdso))
		return -ENOENT;
	CLEANUP(closep) int fd = open_files_check(memfd_create("vdso", MFD_CLOEXEC));
	if (fd < 0)
		return fd;
	int rc = file_write_all(fd, (const void *)(uintptr_t)vdso.start, vdso.end - vdso.start);
	return rc < 0 ? rc : TAKE_FD(fd);
}
