#include "record/command/keeper_folder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "record/command/identity.h"

#define SWEEPER_NAME "rec-sweeper"
#define FILE_NAME_SIZE sizeof("/0123456789abcdef.gate")

static void remove_files(const struct keeper_folder *folder)
{
	unlink(folder->gate_path);
	unlink(folder->port_path);
	unlink(folder->draft_path);
	rmdir(folder->path);
}

void keeper_folder_remove(struct keeper_folder *folder)
{
	if (!*folder->path)
		return;
	closep(&folder->port_fd);
	remove_files(folder);
	if (folder->sweeper_pid > 0) {
		kill(folder->sweeper_pid, SIGKILL);
		waitpid(folder->sweeper_pid, NULL, __WCLONE);
	}
	closep(&folder->sweeper_fd);
	*folder->path = '\0';
}

static int start_sweeper(struct keeper_folder *folder)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return -errno;
	CLEANUP(closep) int read_fd = ends[0];
	folder->sweeper_fd = ends[1];
	// A fork without an exit signal, so that the keeper does not count this child among COMMAND's descendants.
	folder->sweeper_pid = syscall(SYS_clone, 0, NULL, NULL, NULL, NULL);
	if (folder->sweeper_pid != 0)
		return folder->sweeper_pid < 0 ? -errno : 0;

	closep(&folder->sweeper_fd);
	identity_detach(SWEEPER_NAME, &read_fd, 1);
	char nothing;
	if (TEMP_FAILURE_RETRY(read(read_fd, &nothing, sizeof(nothing))) == 0)
		remove_files(folder);
	_exit(EXIT_SUCCESS);
}

static int open_port(struct keeper_folder *folder)
{
	// /proc/net/unix shows to all the name that a socket was bound to.
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	memcpy(address.sun_path, folder->draft_path, sizeof(address.sun_path));
	folder->port_fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	// Root's command may become any user.
	if (folder->port_fd < 0 || bind(folder->port_fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    listen(folder->port_fd, SOMAXCONN) < 0 || chmod(folder->draft_path, 0666) < 0 ||
	    rename(folder->draft_path, folder->port_path) < 0 || chmod(folder->path, geteuid() == 0 ? 0711 : 0700) < 0)
		return -errno;
	return 0;
}

static int create_under(const char *parent, struct keeper_folder *ret)
{
	char path[KEEPER_PATH_SIZE - FILE_NAME_SIZE];
	if ((size_t)snprintf(path, sizeof(path), "%s/rec-trace-XXXXXX", parent) >= sizeof(path))
		return -ENAMETOOLONG;
	uint64_t secret;
	if (getrandom(&secret, sizeof(secret), 0) < 0 || !mkdtemp(path))
		return -errno;
	struct keeper_folder folder = { .port_fd = -1, .sweeper_fd = -1 };
	snprintf(folder.path, KEEPER_PATH_SIZE, "%s", path);
	snprintf(folder.gate_path, KEEPER_PATH_SIZE, "%s/%016" PRIx64 ".gate", path, secret);
	snprintf(folder.port_path, KEEPER_PATH_SIZE, "%s/%016" PRIx64 ".port", path, secret);
	snprintf(folder.draft_path, KEEPER_PATH_SIZE, "%s/draft", path);
	int rc = start_sweeper(&folder);
	if (rc < 0 || (rc = open_port(&folder)) < 0) {
		keeper_folder_remove(&folder);
		return rc;
	}
	*ret = folder;
	return 0;
}

int keeper_folder_create(struct keeper_folder *ret, struct error *err)
{
	// TMPDIR is not first, because it is often closed to other users.
	const char *const parents[] = { "/tmp", getenv("TMPDIR"), "/dev/shm" };
	int rc = -ENOENT;
	for (size_t i = 0; i < ARRAY_SIZE(parents); i++) {
		// The runtime cuts its lists of ports and of profilers at these characters.
		if (!parents[i] || *parents[i] != '/' || strpbrk(parents[i], ";,="))
			continue;
		rc = create_under(parents[i], ret);
		if (rc == 0)
			return 0;
		if (rc == -EMFILE || rc == -ENFILE || rc == -EAGAIN)
			return error_set(err, rc, "cannot prepare for the command's .NET runtimes");
	}
	error_set(err, rc, "cannot create a socket for .NET runtimes in /tmp, TMPDIR or /dev/shm");
	error_advise(err, "Set TMPDIR to a writable folder with a short path.");
	return rc;
}
