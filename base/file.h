// Reading and writing files whose names and contents other programs control. Failures are negative errnos.
// Such files are read, never mapped: a mapping would raise SIGBUS when the owner truncates the file.
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"

// Resolves path as if root_fd were "/", so that neither ".." nor a symlink leads out of it. Returns an O_PATH
// descriptor, which has not opened whatever lies there. flags may add O_NOFOLLOW or O_DIRECTORY.
int file_locate_in_root(int root_fd, const char *path, int flags);
// Opens for reading what an O_PATH descriptor points at. -EINVAL unless it is a regular file: no FIFO or device.
int file_reopen_regular(int path_fd);
// The two steps above in one.
int file_open_in_root(int root_fd, const char *path, int flags);
// The same for a path of our own root.
int file_open_regular(const char *path);

// -ENODATA if the file ends first.
MUST_CHECK int file_read_at(int fd, void *bytes, size_t size, uint64_t offset);
// Appends a whole file of the kernel's (proc, sysfs) to out. -EFBIG past max_size, with that much appended.
MUST_CHECK int file_read_all(int dir_fd, const char *path, size_t max_size, struct buffer *out);
// The decimal number that such a file holds, or the fallback.
long file_read_number(const char *path, long fallback);
MUST_CHECK int file_write_all(int fd, const void *bytes, size_t size);
// The same, but it waits for room even if the descriptor is a non-blocking one.
MUST_CHECK int file_write_waiting(int fd, const void *bytes, size_t size);
// Writes all of a regular file to another descriptor.
MUST_CHECK int file_copy(int from_fd, int to_fd);

// Whether the path, not followed if it is a symlink, names the open file.
bool file_has_path(int fd, const char *path);
// A new string: the path that an open regular file has now, or NULL if it was deleted or is something else.
char *file_find_path(int fd);
