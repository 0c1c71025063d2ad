#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/open_files.h"

// For kernels before 5.6, and sandboxes that refuse openat2. It follows no symlink and no "..".
static int locate_step_by_step(int root_fd, const char *path, int flags)
{
	CLEANUP(freep) char *copy = xstrdup(path);
	CLEANUP(closep) int fd = openat(root_fd, ".", O_PATH | O_CLOEXEC);
	char *rest = copy;
	for (char *part; fd >= 0 && (part = strsep(&rest, "/"));) {
		if (strcmp(part, "..") == 0)
			return -EXDEV;
		int next =
			openat(fd, *part ? part : ".", O_PATH | O_NOFOLLOW | O_CLOEXEC | (rest ? O_DIRECTORY : flags));
		if (next < 0)
			return open_files_check(next);
		close(fd);
		fd = next;
	}
	return open_files_check(TAKE_FD(fd));
}

int file_locate_in_root(int root_fd, const char *path, int flags)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC | flags,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};
	int fd = syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
	if (fd < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN))
		return locate_step_by_step(root_fd, path, flags);
	return open_files_check(fd);
}

int file_reopen_regular(int path_fd)
{
	struct stat status;
	if (fstat(path_fd, &status) < 0)
		return -errno;
	if (!S_ISREG(status.st_mode))
		return -EINVAL;
	char link[48];
	snprintf(link, sizeof(link), "/proc/self/fd/%d", path_fd);
	// O_NONBLOCK: a lease on the file would otherwise hold the open.
	return open_files_check(open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

int file_open_regular(const char *path)
{
	CLEANUP(closep) int path_fd = open(path, O_PATH | O_CLOEXEC);
	return path_fd < 0 ? -errno : file_reopen_regular(path_fd);
}

int file_open_in_root(int root_fd, const char *path, int flags)
{
	CLEANUP(closep) int path_fd = file_locate_in_root(root_fd, path, flags);
	return path_fd < 0 ? path_fd : file_reopen_regular(path_fd);
}

int file_read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = TEMP_FAILURE_RETRY(pread(fd, (uint8_t *)bytes + done, size - done, offset + done));
		if (got <= 0)
			return got < 0 ? -errno : -ENODATA;
		done += got;
	}
	return 0;
}

int file_read_all(int dir_fd, const char *path, size_t max_size, struct buffer *out)
{
	CLEANUP(closep) int fd = open_files_check(openat(dir_fd, path, O_RDONLY | O_CLOEXEC));
	if (fd < 0)
		return fd;
	for (size_t total = 0; total < max_size;) {
		size_t wanted = MIN(max_size - total, MAX(total, 4096));
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer_reserve(out, wanted), wanted));
		if (got <= 0)
			return got < 0 ? -errno : 0;
		out->size += got;
		total += got;
	}
	return -EFBIG;
}

long file_read_number(const char *path, long fallback)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	if (file_read_all(AT_FDCWD, path, 64, &text) < 0)
		return fallback;
	char *start = buffer_string(&text), *end;
	long number = strtol(start, &end, 10);
	return end == start ? fallback : number;
}

int file_write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t put = TEMP_FAILURE_RETRY(write(fd, (const uint8_t *)bytes + done, size - done));
		if (put < 0)
			return -errno;
		done += put;
	}
	return 0;
}

int file_write_waiting(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t put = write(fd, (const uint8_t *)bytes + done, size - done);
		if (put >= 0)
			done += put;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, -1);
		else if (errno != EINTR)
			return -errno;
	}
	return 0;
}

int file_copy(int from_fd, int to_fd)
{
	const size_t part_size = 256 * 1024;
	CLEANUP(freep) void *part = xmalloc(part_size);
	for (uint64_t offset = 0;;) {
		ssize_t got = TEMP_FAILURE_RETRY(pread(from_fd, part, part_size, offset));
		if (got <= 0)
			return got < 0 ? -errno : 0;
		int rc = file_write_all(to_fd, part, got);
		if (rc < 0)
			return rc;
		offset += got;
	}
}

bool file_has_path(int fd, const char *path)
{
	struct stat opened, named;
	return fstat(fd, &opened) == 0 && lstat(path, &named) == 0 && opened.st_dev == named.st_dev &&
	       opened.st_ino == named.st_ino;
}

char *file_find_path(int fd)
{
	CLEANUP(freep) char *link = xasprintf("/proc/self/fd/%d", fd);
	char path[PATH_MAX] = "";
	struct stat status;
	bool found = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && readlink(link, path, sizeof(path) - 1) > 0 &&
		     file_has_path(fd, path);
	return found ? xstrdup(path) : NULL;
}
