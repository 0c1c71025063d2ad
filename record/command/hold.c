#include "record/command/hold.h"

#include <sys/socket.h>

#include "linux/proc.h"

#define MAX_ANCESTORS 1024

bool hold_is_descendant(pid_t pid)
{
	for (unsigned i = 0; i < MAX_ANCESTORS && pid > 0; i++) {
		struct proc_status status;
		pid = proc_read_status(pid, &status) == 0 ? status.parent_pid : 0;
		if (pid == getpid())
			return true;
	}
	return false;
}

bool hold_announce(int pause_fd, pid_t pid)
{
	return pause_fd >= 0 && send(pause_fd, &pid, sizeof(pid), MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}
