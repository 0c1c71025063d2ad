#include "record/command/launch.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/alloc.h"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"
#define EXIT_NOT_RUN 127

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

// NULL, with *code and the error set, if there is no such program.
static char *find_program(const char *name, int *code, struct error *err)
{
	char *path = NULL;
	bool is_path = strchr(name, '/');
	*code = is_path ? check_executable(name) : search_path(name, &path);
	if (*code == 0)
		return is_path ? xstrdup(name) : path;
	explain_cannot_run(name, *code, err);
	if (*code == -EACCES)
		error_advise(err, "User %u needs permission to reach and execute it.", geteuid());
	else if (!is_path)
		error_advise(err, "It is not in PATH, which sudo may have changed. Give its path, such as ./%s.", name);
	return NULL;
}

static int add_diagnostics_port(const char *port_path)
{
	const char *others = getenv("DOTNET_DiagnosticPorts");
	if (!others) // The older name, which the newer one would hide.
		others = getenv("COMPlus_DiagnosticPorts");
	CLEANUP(freep) char *ports = others && *others ? xasprintf("%s;%s", others, port_path) : xstrdup(port_path);
	return setenv("DOTNET_DiagnosticPorts", ports, true);
}

void launch_run(const struct command_launch *launch, const char *port_path)
{
	char *const *argv = launch->settings->argv;
	struct error err = { 0 };
	int rc;
	const char *program = find_program(argv[0], &rc, &err);
	if (!program)
		launch_fail(launch, rc, &err);
	if ((port_path && add_diagnostics_port(port_path) < 0) ||
	    (launch->settings->stdout_to_stderr && dup2(STDERR_FILENO, STDOUT_FILENO) < 0))
		launch_fail(launch, error_set(&err, -errno, "cannot prepare to run %s", argv[0]), &err);

	send_report(launch, 0, &err);
	char go;
	if (TEMP_FAILURE_RETRY(recv(launch->fd, &go, sizeof(go), 0)) <= 0)
		_exit(EXIT_NOT_RUN);

	sigaction(SIGCHLD, &launch->child_action, NULL);
	sigprocmask(SIG_SETMASK, &launch->signal_mask, NULL);
	execvp(program, argv); // Unlike execv, it gives a script without "#!" to the shell.
	rc = explain_cannot_run(argv[0], -errno, &err);
	if (rc == -ENOENT)
		error_advise(&err, "The file exists, so its interpreter or loader is missing. Check its first line.");
	launch_fail(launch, rc, &err);
}
