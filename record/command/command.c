#include "record/command/command.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "record/command/keeper.h"

#define KEEPER_WAIT_MS 1000

struct command {
	pid_t pid;
	pid_t keeper_pid;
	int launch_fd;
	int status_fd;
	int pause_fd;
	int exit_fd; // An epoll descriptor, for status_fd and later for pid_fd.
	int pid_fd;  // COMMAND's, once the keeper was killed.
	bool released;
	bool has_ended;
	int status;
};

DEFINE_CLEANUP(struct command, command_destroy)

static int open_channel(int *ours, int *theirs)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return -1;
	*ours = ends[0];
	*theirs = ends[1];
	return 0;
}

static void close_descriptors(struct command *command)
{
	closep(&command->launch_fd);
	closep(&command->status_fd);
	closep(&command->pause_fd);
	closep(&command->exit_fd);
	closep(&command->pid_fd);
}

static int watch_for_exit(const struct command *command, int fd)
{
	return epoll_ctl(command->exit_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN });
}

static int start_keeper(struct command *command, const struct command_settings *settings, struct error *err)
{
	CLEANUP(closep) int launch_fd = -1;
	CLEANUP(closep) int status_fd = -1;
	CLEANUP(closep) int pause_fd = -1;
	if (open_channel(&command->launch_fd, &launch_fd) < 0 || open_channel(&command->status_fd, &status_fd) < 0 ||
	    (settings->pause_runtimes && open_channel(&command->pause_fd, &pause_fd) < 0))
		return error_set(err, -errno, "cannot create sockets for the command");
	command->exit_fd = epoll_create1(EPOLL_CLOEXEC);
	if (command->exit_fd < 0 || watch_for_exit(command, command->status_fd) < 0 ||
	    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) < 0)
		return error_set(err, -errno, "cannot watch the command's processes");

	struct command_launch launch = { .settings = settings, .fd = launch_fd };
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &launch.signal_mask);
	// If SIGCHLD were ignored, the kernel would discard COMMAND's status.
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &launch.child_action);
	command->keeper_pid = fork();
	if (command->keeper_pid == 0) {
		close_descriptors(command);
		keeper_run(&launch, status_fd, pause_fd);
	}
	int rc = command->keeper_pid < 0 ? error_set(err, -errno, "cannot start a process for the command") : 0;
	sigprocmask(SIG_SETMASK, &launch.signal_mask, NULL);
	return rc;
}

// False if the other end has closed instead.
static bool receive_report(const struct command *command, struct launch_report *report)
{
	if (TEMP_FAILURE_RETRY(recv(command->launch_fd, report, sizeof(*report), 0)) != sizeof(*report))
		return false;
	// Its sender may run as another user.
	report->error.cause[sizeof(report->error.cause) - 1] = '\0';
	report->error.remedy[sizeof(report->error.remedy) - 1] = '\0';
	return true;
}

static int ended_early(struct error *err)
{
	return error_say(err, ERROR_FAILED, -ESRCH, "the command's process was ended before it could start");
}

int command_create(const struct command_settings *settings, struct command **ret, struct error *err)
{
	if (!settings->argv[0] || !*settings->argv[0])
		return error_say(err, ERROR_INPUT, -ENOENT, "the command is empty");
	CLEANUP(command_destroyp) struct command *command = xmalloc(sizeof(*command));
	*command = (struct command){ .launch_fd = -1, .status_fd = -1, .pause_fd = -1, .exit_fd = -1, .pid_fd = -1 };
	int rc = start_keeper(command, settings, err);
	if (rc < 0)
		return rc;
	struct launch_report report;
	if (!receive_report(command, &report))
		return ended_early(err);
	if (report.code < 0) {
		*err = report.error;
		return report.code;
	}
	command->pid = report.pid;
	*ret = TAKE(command);
	return 0;
}

void command_destroy(struct command *command)
{
	if (!command)
		return;
	if (command->has_ended && command->status_fd >= 0) // For the keeper to tidy up, if it has nothing more to do.
		poll(&(struct pollfd){ .fd = command->status_fd, .events = POLLRDHUP }, 1, KEEPER_WAIT_MS);
	close_descriptors(command);
	// The keeper of a command that never ran exits now.
	if (command->keeper_pid > 0)
		TEMP_FAILURE_RETRY(waitpid(command->keeper_pid, NULL, command->released ? WNOHANG : 0));
	free(command);
}

pid_t command_pid(const struct command *command)
{
	return command->pid;
}

int command_release(struct command *command, struct error *err)
{
	if (send(command->launch_fd, "", 1, MSG_NOSIGNAL) < 0)
		return ended_early(err);
	struct launch_report report;
	if (receive_report(command, &report)) {
		*err = report.error;
		return report.code;
	}
	command->released = true;
	return 0;
}

int command_pause_fd(const struct command *command)
{
	return command->pause_fd;
}

int command_exit_fd(const struct command *command)
{
	return command->exit_fd;
}

static void ask_keeper(struct command *command)
{
	// The message stays in the socket, which therefore stays readable.
	ssize_t size = recv(command->status_fd, &command->status, sizeof(command->status), MSG_PEEK | MSG_DONTWAIT);
	command->has_ended = size == sizeof(command->status);
	if (command->has_ended || (size < 0 && errno == EAGAIN))
		return;
	closep(&command->status_fd);
	command->pid_fd = syscall(SYS_pidfd_open, command->pid, 0); // Without it, only the next call notices the end.
	watch_for_exit(command, command->pid_fd);
}

static void reap_orphans(struct command *command)
{
	int status;
	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
		if (pid == command->keeper_pid)
			command->keeper_pid = 0;
		if (pid == command->pid) {
			command->has_ended = true;
			command->status = status;
		}
	}
}

bool command_has_ended(struct command *command, int *status)
{
	if (!command->has_ended && command->status_fd >= 0)
		ask_keeper(command);
	if (!command->has_ended && command->status_fd < 0)
		reap_orphans(command);
	*status = command->status;
	return command->has_ended;
}
