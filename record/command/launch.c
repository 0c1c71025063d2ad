#include "record/command/launch.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "image/native_aot.h"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"
#define EXIT_NOT_RUN 127
#define GATE_PROFILER_ID "{7265632d-7472-6163-652d-676174650000}" // Any will do.

static void send_report(const struct command_launch *launch, int code, const struct error *err)
{
	struct launch_report report = { .pid = getpid(), .code = code, .error = *err };
	send(launch->fd, &report, sizeof(report), MSG_NOSIGNAL);
}

void launch_fail(const struct command_launch *launch, int code, const struct error *err)
{
	send_report(launch, code, err);
	_exit(EXIT_NOT_RUN);
}

static int check_executable(const char *path)
{
	struct stat status;
	if (stat(path, &status) < 0)
		return -errno;
	if (!S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? -EISDIR : -EACCES;
	return faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) < 0 ? -errno : 0;
}

// Searches PATH as execvp does, but ahead of time, so that a mistake shows before a recording is set up.
static int search_path(const char *name, char **ret)
{
	const char *variable = getenv("PATH");
	CLEANUP(freep) char *folders = xstrdup(variable ? variable : DEFAULT_PATH);
	int failure = -ENOENT;
	for (char *rest = folders; rest;) {
		const char *folder = strsep(&rest, ":");
		CLEANUP(freep) char *path = xasprintf("%s/%s", *folder ? folder : ".", name);
		int rc = check_executable(path);
		if (rc == 0) {
			*ret = TAKE(path);
			return 0;
		}
		if (rc == -EACCES && access(path, F_OK) == 0)
			failure = rc;
	}
	return failure;
}

static int explain_cannot_run(const char *name, int code, struct error *err)
{
	error_say(err, ERROR_INPUT, code, "cannot run %s: %s", name, strerror(-code));
	error_advise(err, "Give the path of an executable file. sudo has a PATH of its own.");
	return code;
}

int launch_find_program(struct command_launch *launch, struct error *err)
{
	const char *name = launch->settings->argv[0];
	bool is_path = strchr(name, '/');
	int rc = is_path ? check_executable(name) : search_path(name, &launch->program);
	if (rc == 0) {
		if (is_path)
			launch->program = xstrdup(name);
		return 0;
	}
	explain_cannot_run(name, rc, err);
	if (rc == -EACCES)
		error_advise(err, "User %u needs permission to reach and execute it.", geteuid());
	else if (!is_path)
		error_advise(err, "It is not in PATH, which sudo may have changed. Give its path, such as ./%s.", name);
	return rc;
}

static bool is_native_aot(const char *path)
{
	CLEANUP(closep) int fd = check_executable(path) < 0 ? -1 : open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return native_aot_examine(fd) == NATIVE_AOT_WITH_EVENTS;
}

bool launch_is_native_aot(const struct command_launch *launch)
{
	for (char *const *argument = launch->settings->argv + 1; *argument; argument++)
		if (strchr(*argument, '/') && is_native_aot(*argument))
			return true;
	return is_native_aot(launch->program);
}

static int add_port(const struct command_launch *launch)
{
	// The newer name would hide the older one.
	const char *others = getenv("DOTNET_DiagnosticPorts") ?: getenv("COMPlus_DiagnosticPorts") ?: "";
	CLEANUP(freep)
	char *ports = xasprintf("%s%s%s%s", others, *others ? ";" : "", launch->port_path,
				launch->port_holds ? "" : ",nosuspend");
	return setenv("DOTNET_DiagnosticPorts", ports, true);
}

static int add_gate(const struct command_launch *launch)
{
	// The user's own list counts only if it is switched on. Some runtimes skip an entry without a semicolon.
	const char *enabled = getenv("CORECLR_ENABLE_NOTIFICATION_PROFILERS");
	const char *others = enabled && strtoul(enabled, NULL, 16) ? getenv("CORECLR_NOTIFICATION_PROFILERS") : NULL;
	CLEANUP(freep) char *list = xasprintf("%s=" GATE_PROFILER_ID ";%s", launch->gate_path, others ?: "");
	return setenv("CORECLR_NOTIFICATION_PROFILERS", list, true)
		       ?: setenv("CORECLR_ENABLE_NOTIFICATION_PROFILERS", "1", true);
}

void launch_run(const struct command_launch *launch)
{
	char *const *argv = launch->settings->argv;
	struct error err = { 0 };
	if ((launch->port_path && add_port(launch) < 0) || (launch->gate_path && add_gate(launch) < 0) ||
	    (launch->settings->has_own_build_nodes && setenv("MSBUILDDISABLENODEREUSE", "1", true) < 0) ||
	    (launch->settings->stdout_to_stderr && dup2(STDERR_FILENO, STDOUT_FILENO) < 0))
		launch_fail(launch, error_set(&err, -errno, "cannot prepare to run %s", argv[0]), &err);

	send_report(launch, 0, &err);
	char go;
	if (TEMP_FAILURE_RETRY(recv(launch->fd, &go, sizeof(go), 0)) <= 0)
		_exit(EXIT_NOT_RUN);

	sigaction(SIGCHLD, &launch->child_action, NULL);
	sigprocmask(SIG_SETMASK, &launch->signal_mask, NULL);
	execvp(launch->program, argv); // Unlike execv, it gives a script without "#!" to the shell.
	int rc = explain_cannot_run(argv[0], -errno, &err);
	if (rc == -ENOENT)
		error_advise(&err, "The file exists, so its interpreter or loader is missing. Check its first line.");
	launch_fail(launch, rc, &err);
}
