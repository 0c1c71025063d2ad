// Preloaded, it makes a runtime slow to take its first diagnostics request, as a starved one is.
#include <sys/syscall.h>
#include <unistd.h>

#define TIME_TO_BE_FOUND_US 100000
#define ACCEPT_DELAY_US 1200000 // Over the time for a usual reply, and well within that for which a runtime is held.

int listen(int fd, int backlog);
int accept(int fd, void *address, void *size);
int accept4(int fd, void *address, void *size, int flags);

int listen(int fd, int backlog)
{
	int rc = syscall(SYS_listen, fd, backlog);
	usleep(TIME_TO_BE_FOUND_US);
	return rc;
}

int accept4(int fd, void *address, void *size, int flags)
{
	static int count;
	if (!count++)
		usleep(ACCEPT_DELAY_US);
	return syscall(SYS_accept4, fd, address, size, flags);
}

int accept(int fd, void *address, void *size)
{
	return accept4(fd, address, size, 0);
}
