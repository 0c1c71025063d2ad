#include "record/command/keeper.h"

#include <dirent.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "record/command/identity.h"
#include "record/command/port.h"
#include "record/command/port_socket.h"

#define KEEPER_NAME "rec-keeper" // Without "rec-trace" in it, so that ending the recorder by name spares the keeper.

struct keeper {
	pid_t command_pid; // 0 once it is reaped.
	int status_fd;
	int pause_fd;
	int child_signal_fd;
	struct port_socket socket;
};

static int prepare(struct keeper *keeper, struct command_launch *launch, struct error *err)
{
	int rc = launch->settings->as_root ? 0 : identity_leave_sudo(err);
	if (rc < 0)
		return rc;
	// If SIGCHLD were ignored, the kernel would discard COMMAND's status.
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &launch->child_action);
	sigset_t child_signal;
	sigemptyset(&child_signal);
	sigaddset(&child_signal, SIGCHLD);
	keeper->child_signal_fd = signalfd(-1, &child_signal, SFD_CLOEXEC | SFD_NONBLOCK);
	if (keeper->child_signal_fd < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) < 0)
		return error_set(err, -errno, "cannot watch the command's processes");
	return keeper->pause_fd >= 0 ? port_socket_open(&keeper->socket, err) : 0;
}

// A shell pipeline ends only when every process has closed its pipes, and the keeper may outlive the others.
static void close_other_descriptors(const struct keeper *keeper)
{
	DIR *list = opendir("/proc/self/fd");
	if (!list)
		return;
	for (const struct dirent *entry; (entry = readdir(list));) {
		int fd = strtol(entry->d_name, NULL, 10);
		if (*entry->d_name != '.' && fd != dirfd(list) && fd != keeper->status_fd && fd != keeper->pause_fd &&
		    fd != keeper->child_signal_fd && fd != keeper->socket.fd)
			close(fd);
	}
	closedir(list);
}

// Call it after the fork, so that COMMAND inherits none of these changes.
static void detach(const struct keeper *keeper)
{
	setsid(); // Out of reach of the terminal, and of a KILL or STOP for the whole job.
	prctl(PR_SET_NAME, KEEPER_NAME, 0, 0, 0);
	identity_drop_capabilities();
	struct rlimit files; // Each live runtime takes one.
	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	close_other_descriptors(keeper);
	(void)!chdir("/"); // If it fails, the only harm is a file system that stays busy.
}

// Returns whether any descendant is left.
static bool reap(struct keeper *keeper)
{
	struct signalfd_siginfo info;
	while (read(keeper->child_signal_fd, &info, sizeof(info)) > 0)
		continue;
	int status, command_status = -1;
	pid_t pid;
	while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
		if (pid == keeper->command_pid) {
			command_status = status;
			keeper->command_pid = 0;
		}
	}
	// Remove the socket before sending the status, so that nothing is left on disk when the recorder exits.
	if (pid < 0)
		port_socket_remove(&keeper->socket);
	if (command_status >= 0)
		send(keeper->status_fd, &command_status, sizeof(command_status), MSG_NOSIGNAL | MSG_DONTWAIT);
	return pid == 0;
}

void keeper_run(struct command_launch *launch, int status_fd, int pause_fd)
{
	struct keeper keeper = { .status_fd = status_fd, .pause_fd = pause_fd, .socket.fd = -1 };
	struct error err = { 0 };
	int rc = prepare(&keeper, launch, &err);
	if (rc == 0 && (keeper.command_pid = fork()) < 0)
		rc = error_set(&err, -errno, "cannot start a process for the command");
	if (rc < 0) {
		port_socket_remove(&keeper.socket);
		launch_fail(launch, rc, &err);
	}
	if (keeper.command_pid == 0)
		launch_run(launch, keeper.socket.fd >= 0 ? keeper.socket.address.sun_path : NULL);

	detach(&keeper);
	closep(&launch->fd); // The recorder waits for this, so it must not depend on /proc.
	struct keeper_port *port = port_create(keeper.socket.fd, pause_fd);
	while (reap(&keeper))
		port_serve(port, keeper.child_signal_fd);
	_exit(EXIT_SUCCESS);
}
