#include "base/open_files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/param.h>
#include <sys/resource.h>

#define RESERVE 128 // For sockets, dumps, and what the jobs open for a moment.

static _Atomic uint64_t failure_count;

void open_files_raise_limit(void)
{
	struct rlimit files;
	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

int open_files_limit(void)
{
	struct rlimit files;
	return getrlimit(RLIMIT_NOFILE, &files) == 0 ? MIN(files.rlim_cur, INT_MAX) : INT_MAX;
}

// The kernel gives out the lowest free number, so the free ones are at the top.
bool open_files_have_room(unsigned count)
{
	for (int fd = open_files_limit(); count && fd--;)
		count -= fcntl(fd, F_GETFD) < 0;
	return !count;
}

bool open_files_are_scarce(int fd)
{
	return fd >= open_files_limit() - RESERVE;
}

int open_files_check(int fd)
{
	if (fd >= 0)
		return fd;
	if (errno == EMFILE)
		failure_count++;
	return -errno;
}

uint64_t open_files_failure_count(void)
{
	return failure_count;
}
