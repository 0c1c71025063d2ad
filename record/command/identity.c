#include "record/command/identity.h"

#include <ctype.h>
#include <dirent.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <termios.h>

#include "linux/proc.h"

static bool parse_id(const char *text, uint32_t *ret)
{
	if (!text || !isdigit((unsigned char)*text))
		return false;
	char *end;
	unsigned long long id = strtoull(text, &end, 10);
	*ret = id;
	return !*end && id < UINT32_MAX; // To the kernel, all ones means "leave it as it is".
}

static int set_variables(const struct passwd *user)
{
	if (!user) // Root's values would be worse than none.
		return unsetenv("HOME") || unsetenv("USER") || unsetenv("LOGNAME") || unsetenv("SHELL");
	return setenv("HOME", user->pw_dir, true) || setenv("USER", user->pw_name, true) ||
	       setenv("LOGNAME", user->pw_name, true) ||
	       setenv("SHELL", *user->pw_shell ? user->pw_shell : "/bin/sh", true);
}

// With use_pty, sudo makes a terminal for the recorder alone, and a process of sudo leads its session. That terminal is
// root's, so the user's command could not open it again as /dev/stdout or /dev/stderr.
static void share_sudo_terminal(uid_t uid)
{
	struct proc_status recorder, leader;
	if (proc_read_status(getppid(), &recorder) < 0 || recorder.parent_pid != getsid(0) ||
	    proc_read_status(recorder.parent_pid, &leader) < 0 || strcmp(leader.comm, "sudo") != 0)
		return;
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (tcgetsid(fd) == leader.pid)
			(void)!fchown(fd, uid, -1); // The descriptors themselves work either way.
}

int identity_leave_sudo(struct error *err)
{
	if (geteuid() != 0 || !getenv("SUDO_UID"))
		return 0;
	uint32_t uid, gid;
	if (!parse_id(getenv("SUDO_UID"), &uid) || !parse_id(getenv("SUDO_GID"), &gid)) {
		error_say(err, ERROR_INPUT, -EINVAL, "SUDO_UID and SUDO_GID do not name a user to run the command as");
		error_advise(err, "Add --as-root to run it as root.");
		return -EINVAL;
	}
	if (uid == 0)
		return 0;
	share_sudo_terminal(uid);
	const struct passwd *user = getpwuid(uid);
	if (set_variables(user) != 0 || (user ? initgroups(user->pw_name, gid) : setgroups(0, NULL)) < 0 ||
	    setresgid(gid, gid, gid) < 0 || setresuid(uid, uid, uid) < 0) {
		int rc = error_set(err, -errno, "cannot run the command as user %u", uid);
		error_advise(err, "Add --as-root to run it as root.");
		return rc;
	}
	return 0;
}

// A shell pipeline ends only when every process has closed its pipes.
static void close_other_descriptors(const int *kept_fds, size_t kept_count)
{
	DIR *list = opendir("/proc/self/fd");
	if (!list)
		return;
	for (const struct dirent *entry; (entry = readdir(list));) {
		int fd = strtol(entry->d_name, NULL, 10);
		bool is_kept = *entry->d_name == '.' || fd == dirfd(list);
		for (size_t i = 0; i < kept_count; i++)
			is_kept |= fd == kept_fds[i];
		if (!is_kept)
			close(fd);
	}
	closedir(list);
}

void identity_detach(const char *name, const int *kept_fds, size_t kept_count)
{
	setsid(); // Out of reach of the terminal, and of a KILL or STOP for the whole job.
	prctl(PR_SET_NAME, name, 0, 0, 0);
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
	syscall(SYS_capset, &header, none);
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	struct rlimit files; // Each live runtime takes one.
	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	close_other_descriptors(kept_fds, kept_count);
	(void)!chdir("/"); // If it fails, the only harm is a file system that stays busy.
}
