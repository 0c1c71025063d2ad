// Ending a lease releases all who wait for it. So as soon as one runtime waits, another file takes the gate's name.
#include "record/command/gate.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "record/command/hold.h"

#define MAX_LOCKS_SIZE (16 << 20)

struct gate_waiter {
	pid_t pid;
	int lease_fd; // Runtimes that arrived together share one.
	int64_t deadline_ms;
};

struct gate {
	const struct keeper_folder *folder;
	int lease_fd; // Of the file that has the gate's name, or -1.
	struct gate_waiter *waiters;
	size_t waiter_count;
	size_t waiter_capacity;
};

// Returns the lease of the new file, or -1.
static int replace_file(const struct keeper_folder *folder)
{
	CLEANUP(closep) int fd = open(folder->draft_path, O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);
	if (fd >= 0 && fcntl(fd, F_SETLEASE, F_WRLCK) == 0 && fchmod(fd, 0444) == 0 &&
	    rename(folder->draft_path, folder->gate_path) == 0)
		return TAKE_FD(fd);
	unlink(folder->draft_path);
	return -1;
}

struct gate *gate_create(const struct keeper_folder *folder)
{
	int lease_fd = replace_file(folder);
	if (lease_fd < 0)
		return NULL;
	struct gate *gate = xmalloc(sizeof(*gate));
	*gate = (struct gate){ .folder = folder, .lease_fd = lease_fd };
	return gate;
}

static void close_unless_awaited(const struct gate *gate, int lease_fd)
{
	for (size_t i = 0; i < gate->waiter_count; i++)
		if (gate->waiters[i].lease_fd == lease_fd)
			return;
	close(lease_fd);
}

static void remove_waiter(struct gate *gate, size_t index)
{
	int lease_fd = gate->waiters[index].lease_fd;
	gate->waiters[index] = gate->waiters[--gate->waiter_count];
	close_unless_awaited(gate, lease_fd);
}

void gate_destroy(struct gate *gate)
{
	if (!gate)
		return;
	closep(&gate->lease_fd);
	while (gate->waiter_count)
		remove_waiter(gate, 0);
	free(gate->waiters);
	free(gate);
}

int gate_fd(const struct gate *gate)
{
	return gate ? gate->lease_fd : -1;
}

// The pid in a line of /proc/locks, which follows the lock's type.
static pid_t lock_owner(const char *line)
{
	const char *type = strstr(line, " READ ") ?: strstr(line, " WRITE ");
	return type ? strtol(strchr(type + 1, ' '), NULL, 10) : 0;
}

// Only /proc/locks tells who waits for a lease:
//   1: LEASE  BREAKING  READ 100 fe:00:836009 0 EOF
//   1: -> LEASE  BREAKER   READ 200 <none>:0 0 EOF
static void announce_waiters(struct gate *gate, int lease_fd, int pause_fd, int64_t now_ms)
{
	struct stat file;
	CLEANUP(buffer_free) struct buffer locks = { 0 };
	if (fstat(lease_fd, &file) < 0 || file_read_all(AT_FDCWD, "/proc/locks", MAX_LOCKS_SIZE, &locks) < 0)
		return;
	CLEANUP(freep) char *inode = xasprintf(":%ju ", (uintmax_t)file.st_ino);
	bool is_ours = false;
	char *rest = buffer_string(&locks);
	for (const char *line; (line = strsep(&rest, "\n"));) {
		pid_t pid = lock_owner(line);
		if (!strstr(line, "->"))
			is_ours = pid == getpid() && strstr(line, inode);
		else if (is_ours && hold_is_descendant(pid) && hold_announce(pause_fd, pid))
			*ARRAY_PUSH(gate->waiters, gate->waiter_count, gate->waiter_capacity) =
				(struct gate_waiter){ pid, lease_fd, now_ms + HOLD_TIMEOUT_MS };
	}
}

int64_t gate_advance(struct gate *gate, int pause_fd, int64_t now_ms)
{
	if (!gate)
		return HOLD_NEVER;
	if (gate->lease_fd >= 0 && fcntl(gate->lease_fd, F_GETLEASE) != F_WRLCK) {
		int awaited_fd = gate->lease_fd;
		gate->lease_fd = replace_file(gate->folder);
		announce_waiters(gate, awaited_fd, pause_fd, now_ms);
		close_unless_awaited(gate, awaited_fd);
	}
	int64_t due_ms = HOLD_NEVER;
	for (size_t i = gate->waiter_count; i-- > 0;) {
		if (gate->waiters[i].deadline_ms <= now_ms)
			remove_waiter(gate, i);
		else
			due_ms = MIN(due_ms, gate->waiters[i].deadline_ms);
	}
	return due_ms;
}

void gate_release(struct gate *gate, pid_t pid)
{
	for (size_t i = gate ? gate->waiter_count : 0; i-- > 0;)
		if (gate->waiters[i].pid == pid)
			remove_waiter(gate, i);
}
