#include "record/command/keeper.h"

#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "dotnet/endpoint.h"
#include "linux/clock.h"
#include "linux/fd_passing.h"
#include "record/command/gate.h"
#include "record/command/identity.h"
#include "record/command/port.h"

struct keeper {
	pid_t command_pid; // 0 once it is reaped.
	int status_fd;	   // -1 once COMMAND is reaped.
	int pause_fd;	   // -1 once the recorder is gone.
	int signal_fd;
	struct keeper_folder folder;
	struct gate *gate;
	struct keeper_port *port;
};

static int prepare(struct keeper *keeper, struct command_launch *launch, struct error *err)
{
	int rc = launch->settings->as_root ? 0 : identity_leave_sudo(err);
	if (rc < 0 || (rc = launch_find_program(launch, err)) < 0)
		return rc;
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGIO);
	keeper->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (keeper->signal_fd < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) < 0)
		return error_set(err, -errno, "cannot watch the command's processes");
	if (keeper->pause_fd < 0)
		return 0;

	rc = keeper_folder_create(&keeper->folder, err);
	if (rc < 0)
		return rc;
	// A runtime that waits for a port waits for ever, so that is the way only where there is no other.
	launch->port_path = keeper->folder.port_path;
	launch->port_holds = launch_is_native_aot(launch);
	keeper->gate = launch->port_holds ? NULL : gate_create(&keeper->folder);
	launch->gate_path = keeper->gate ? keeper->folder.gate_path : NULL;
	return 0;
}

// Sends the status before it reaps COMMAND, so that the recorder gets it either way if the keeper is killed.
static void reap_command(struct keeper *keeper, const siginfo_t *end)
{
	int status = end->si_code == CLD_EXITED ? W_EXITCODE(end->si_status, 0) : W_EXITCODE(0, end->si_status);
	send(keeper->status_fd, &status, sizeof(status), MSG_NOSIGNAL | MSG_DONTWAIT);
	waitpid(keeper->command_pid, NULL, 0);
	keeper->command_pid = 0;
}

// Returns whether any descendant is left.
static bool reap(struct keeper *keeper)
{
	struct signalfd_siginfo ignored;
	while (read(keeper->signal_fd, &ignored, sizeof(ignored)) > 0)
		continue;
	siginfo_t end;
	while (waitid(P_ALL, 0, &end, WEXITED | WNOHANG | WNOWAIT) == 0) {
		if (!end.si_pid)
			return true;
		if (end.si_pid == keeper->command_pid)
			reap_command(keeper, &end);
		else
			waitpid(end.si_pid, NULL, 0);
	}
	return false;
}

static void read_recorder(struct keeper *keeper)
{
	while (keeper->pause_fd >= 0) {
		pid_t pid;
		int reply_fd;
		ssize_t size = fd_passing_receive(keeper->pause_fd, &pid, sizeof(pid), &reply_fd);
		if (size == -EAGAIN || size == -EMFILE)
			return;
		if (size != sizeof(pid)) {
			closep(&keeper->pause_fd);
			gate_destroy(TAKE(keeper->gate));
			port_release(keeper->port, 0);
		} else if (reply_fd >= 0) {
			port_lend(keeper->port, pid, reply_fd);
		} else {
			gate_release(keeper->gate, pid);
			port_release(keeper->port, pid);
		}
	}
}

void keeper_run(struct command_launch *launch, int status_fd, int pause_fd)
{
	struct keeper keeper = { .status_fd = status_fd,
				 .pause_fd = pause_fd,
				 .folder = { .port_fd = -1, .sweeper_fd = -1 } };
	struct error err = { 0 };
	int rc = prepare(&keeper, launch, &err);
	if (rc == 0 && (keeper.command_pid = fork()) < 0)
		rc = error_set(&err, -errno, "cannot start a process for the command");
	if (rc < 0) {
		keeper_folder_remove(&keeper.folder);
		launch_fail(launch, rc, &err);
	}
	if (keeper.command_pid == 0)
		launch_run(launch);

	closep(&launch->fd); // The recorder waits for this, so it must not depend on /proc.
	const int kept_fds[] = {
		status_fd,
		pause_fd,
		keeper.signal_fd,
		keeper.folder.port_fd,
		keeper.folder.sweeper_fd,
		gate_fd(keeper.gate),
	};
	identity_detach(KEEPER_NAME, kept_fds, ARRAY_SIZE(kept_fds));
	keeper.port = port_create(keeper.folder.port_fd, launch->port_holds);
	while (reap(&keeper)) {
		if (!keeper.command_pid)
			closep(&keeper.status_fd);
		int64_t due_ms = gate_advance(keeper.gate, keeper.pause_fd, clock_now_ns() / NS_PER_MS);
		port_serve(keeper.port, keeper.signal_fd, keeper.pause_fd, due_ms);
		read_recorder(&keeper);
	}
	keeper_folder_remove(&keeper.folder);
	_exit(EXIT_SUCCESS);
}
