#include "linux/cgroup_view.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/magic.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "linux/cgroup.h"
#include "linux/proc.h"

#define FIRST_NAMESPACE_INODE 0xEFFFFFFBU // PROC_CGROUP_INIT_INO
#define MAX_HIERARCHIES 32
#define MAX_HEIGHT 32
#define MAX_LIST_SIZE (64 << 20)

struct host_view {
	const char *root;
	struct namespace_root {
		char *controllers;
		char *path; // As the host names it.
	} roots[MAX_HIERARCHIES];
	size_t count;
};

static struct host_view view = { .root = CGROUP_ROOT }; // Written once, before any reader.

char *cgroup_join(const char *base, const char *path)
{
	size_t length = strcmp(base, "/") == 0 ? 0 : strlen(base);
	for (unsigned up = cgroup_climb(&path); up && length; up--)
		while (length && base[--length] != '/')
			continue;
	return xasprintf("%.*s%s", (int)length, base, *path || length ? path : "/");
}

// ID PARENT DEVICE ROOT MOUNT-POINT OPTIONS... - TYPE SOURCE OPTIONS
unsigned cgroup_mount_height(const char *line, const char *controllers, char **ret_folder)
{
	CLEANUP(freep) char *copy = xasprintf("%s,", line), *wanted = xasprintf(",%s,", controllers);
	char *rest = copy;
	const char *root = NULL;
	for (int field = 0; field < 4; field++)
		root = strsep(&rest, " ");
	const char *point = strsep(&rest, " ");
	const char *type = rest ? strstr(rest, *controllers ? " - cgroup " : " - cgroup2 ") : NULL;
	if (!type || (*controllers && !strstr(type, wanted)) || !cgroup_contains(CGROUP_ROOT, point))
		return 0;
	unsigned height = cgroup_climb(&root);
	if (*root || !height || height > MAX_HEIGHT)
		return 0;
	*ret_folder = xstrdup(point + strlen(CGROUP_ROOT));
	return height;
}

static bool holds_this_process(const char *top, const char *base, const char *own_path)
{
	CLEANUP(freep) char *group = cgroup_join(base, own_path), *line = xasprintf("\n%d\n", getpid());
	CLEANUP(freep) char *list = xasprintf("%s%s/cgroup.procs", top, group);
	CLEANUP(buffer_free) struct buffer text = { 0 };
	buffer_u8(&text, '\n');
	return file_read_all(AT_FDCWD, list, MAX_LIST_SIZE, &text) == 0 && strstr(buffer_string(&text), line);
}

// The kernel tells only how deep the namespace's root lies. It is the group at that depth that leads to this process.
static char *find_namespace_root(const char *top, unsigned depth, const char *own_path, const char *previous)
{
	unsigned previous_depth = 0;
	for (const char *c = previous; c && *c; c++)
		previous_depth += *c == '/';
	if (previous_depth == depth && holds_this_process(top, previous, own_path))
		return xstrdup(previous); // Engines use one path in all hierarchies of version 1.
	CLEANUP(buffer_free) struct buffer pattern = { 0 };
	buffer_text(&pattern, top);
	while (depth--)
		buffer_text(&pattern, "/*");
	glob_t groups = { 0 };
	char *found = NULL;
	if (glob(buffer_string(&pattern), GLOB_ONLYDIR | GLOB_NOSORT, NULL, &groups) == 0)
		for (size_t i = 0; !found && i < groups.gl_pathc; i++)
			if (holds_this_process(top, groups.gl_pathv[i] + strlen(top), own_path))
				found = xstrdup(groups.gl_pathv[i] + strlen(top));
	globfree(&groups);
	return found;
}

// The kernel writes the roots of mounts relative to the reader's namespace too.
static struct host_view look_through(pid_t pid, const char *root)
{
	struct host_view seen = { .root = root };
	CLEANUP(buffer_free) struct buffer mounts = { 0 }, groups = { 0 };
	if (proc_read(pid, "mountinfo", &mounts) < 0 || proc_read(0, "cgroup", &groups) < 0)
		return seen;
	const char *controllers;
	char *rest = buffer_string(&groups);
	for (const char *own_path;
	     seen.count < MAX_HIERARCHIES && (own_path = cgroup_next_path(&rest, &controllers));) {
		CLEANUP(freep) char *copy = xstrdup(buffer_string(&mounts));
		const char *previous = seen.count ? seen.roots[seen.count - 1].path : NULL;
		char *lines = copy, *path = NULL;
		for (const char *line; !path && (line = strsep(&lines, "\n"));) {
			CLEANUP(freep) char *folder = NULL;
			unsigned height = cgroup_mount_height(line, controllers, &folder);
			CLEANUP(freep) char *top = height ? xasprintf("%s%s", root, folder) : NULL;
			path = top ? find_namespace_root(top, height, own_path, previous) : NULL;
		}
		if (path)
			seen.roots[seen.count++] = (struct namespace_root){ xstrdup(controllers), path };
	}
	return seen;
}

static void find_view(void)
{
	struct stat namespace;
	if (stat("/proc/self/ns/cgroup", &namespace) < 0 || namespace.st_ino == FIRST_NAMESPACE_INODE)
		return;
	struct host_view own = look_through(0, CGROUP_ROOT), other = look_through(1, "/proc/1/root" CGROUP_ROOT);
	view = other.count > own.count ? other : own;
	const struct host_view *unused = other.count > own.count ? &own : &other;
	for (size_t i = 0; i < unused->count; i++) {
		free(unused->roots[i].controllers);
		free(unused->roots[i].path);
	}
}

static void need_view(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, find_view);
}

const char *cgroup_root(void)
{
	need_view();
	return view.root;
}

bool cgroup_view_is_partial(void)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	return cgroup_read(1, &text) == 0 && strstr(buffer_string(&text), ":/..");
}

int cgroup_read(pid_t pid, struct buffer *text)
{
	need_view();
	if (!view.count)
		return proc_read(pid, "cgroup", text);
	CLEANUP(buffer_free) struct buffer shown = { 0 };
	int rc = proc_read(pid, "cgroup", &shown);
	const char *controllers;
	char *rest = buffer_string(&shown);
	for (const char *path; rc == 0 && (path = cgroup_next_path(&rest, &controllers));) {
		CLEANUP(freep) char *whole = NULL;
		for (size_t i = 0; !whole && i < view.count; i++)
			if (strcmp(view.roots[i].controllers, controllers) == 0)
				whole = cgroup_join(view.roots[i].path, path);
		buffer_printf(text, "0:%s:%s\n", controllers, whole ?: path);
	}
	return rc;
}

char *cgroup_host_path(const char *path)
{
	need_view();
	if (!view.count || cgroup_list_processes(view.root, path, NULL))
		return xstrdup(path);
	for (size_t i = 0; i < view.count; i++) {
		CLEANUP(freep) char *whole = cgroup_join(view.roots[i].path, path);
		if (cgroup_list_processes(view.root, whole, NULL))
			return TAKE(whole);
	}
	// It has yet to be made.
	return cgroup_is_out_of_sight(path) ? cgroup_join(view.roots[view.count - 1].path, path) : xstrdup(path);
}

int cgroup_open_own_group(pid_t pid, const char *controller, bool *ret_is_version_1)
{
	CLEANUP(freep) char *version_1_folder = xasprintf(CGROUP_ROOT "/%s", controller);
	const char *const folders[] = { version_1_folder, CGROUP_ROOT };
	CLEANUP(closep) int root_fd = proc_open_root(pid);
	for (size_t i = 0; root_fd >= 0 && i < ARRAY_SIZE(folders); i++) {
		CLEANUP(closep) int fd = file_locate_in_root(root_fd, folders[i], O_DIRECTORY);
		struct statfs system;
		if (fd < 0 || fstatfs(fd, &system) < 0 ||
		    (system.f_type != CGROUP_SUPER_MAGIC && system.f_type != CGROUP2_SUPER_MAGIC))
			continue;
		*ret_is_version_1 = system.f_type == CGROUP_SUPER_MAGIC;
		return TAKE_FD(fd);
	}
	return -ENOENT;
}

char *cgroup_of(pid_t pid)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	return cgroup_read(pid, &text) < 0 ? xstrdup("") : cgroup_choose_path(buffer_string(&text));
}
