// The static program's getpwuid and initgroups, which the linker's --wrap puts in place of glibc's.
//
// glibc's would load the machine's NSS modules, which are made for another libc and can crash ours. So the machine's
// own getent is asked, which knows the users of LDAP and SSSD too. Without an answer from it, the files in /etc are
// read.
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/alloc.h"

struct passwd *static_getpwuid(uid_t uid) __asm__("__wrap_getpwuid");
int static_initgroups(const char *user, gid_t gid) __asm__("__wrap_initgroups");

// What getent prints, or NULL if that is nothing. The paths are fixed, because we are root.
static FILE *ask_getent(const char *database, const char *key)
{
	static const char *const programs[] = { "/usr/bin/getent", "/bin/getent", "/run/current-system/sw/bin/getent" };
	CLEANUP(closep) int fd = memfd_create("getent", MFD_CLOEXEC);
	if (fd < 0)
		return NULL;
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, fd, STDOUT_FILENO);
	// musl's does not know initgroups, and says so.
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	char *const argv[] = { "getent", (char *)database, (char *)key, NULL }, *const no_variables[] = { NULL };
	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		pid_t pid;
		if (posix_spawn(&pid, programs[i], &actions, NULL, argv, no_variables) == 0) {
			TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
			break;
		}
	}
	posix_spawn_file_actions_destroy(&actions);
	if (lseek(fd, 0, SEEK_END) <= 0 || lseek(fd, 0, SEEK_SET) < 0)
		return NULL;
	return fdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "r");
}

struct passwd *static_getpwuid(uid_t uid)
{
	CLEANUP(freep) char *key = xasprintf("%u", uid);
	FILE *users = ask_getent("passwd", key) ?: fopen("/etc/passwd", "re");
	if (!users)
		return NULL;
	struct passwd *user;
	while ((user = fgetpwent(users)) && user->pw_uid != uid)
		continue;
	fclose(users);
	return user;
}

struct group_list {
	gid_t *items;
	size_t count, capacity;
};

static void add_group(struct group_list *groups, gid_t gid)
{
	if (!groups->count || (gid != groups->items[0] && groups->count < NGROUPS_MAX))
		*ARRAY_PUSH(groups->items, groups->count, groups->capacity) = gid;
}

// getent's line is the name, padded with blanks, and then the numbers. The name itself may hold blanks.
static bool add_groups_from_getent(struct group_list *groups, const char *user)
{
	FILE *answer = ask_getent("initgroups", user);
	if (!answer)
		return false;
	CLEANUP(freep) char *line = NULL;
	size_t size = 0, length = strlen(user);
	bool is_answer = getline(&line, &size, answer) > 0 && strncmp(line, user, length) == 0;
	fclose(answer);
	if (!is_answer)
		return false;
	for (char *rest = line + length, *end;; rest = end) {
		gid_t gid = strtoul(rest, &end, 10);
		if (end == rest)
			return true;
		add_group(groups, gid);
	}
}

static void add_groups_from_file(struct group_list *groups, const char *user)
{
	FILE *file = fopen("/etc/group", "re");
	if (!file)
		return;
	for (const struct group *group; (group = fgetgrent(file));)
		for (char **member = group->gr_mem; *member; member++)
			if (strcmp(*member, user) == 0)
				add_group(groups, group->gr_gid);
	fclose(file);
}

int static_initgroups(const char *user, gid_t gid)
{
	struct group_list groups = { 0 };
	add_group(&groups, gid);
	if (!add_groups_from_getent(&groups, user))
		add_groups_from_file(&groups, user);
	int rc = setgroups(groups.count, groups.items);
	free(groups.items);
	return rc;
}
