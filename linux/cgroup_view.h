// The host's control groups, seen from a cgroup namespace.
//
// /proc gives each path relative to the reader's namespace: in a container its own group is "/", and a neighbour's is
// "/../other". The names above are found in a mount that shows more: the host's /sys/fs/cgroup if it was given to the
// container, or else that of process 1. Without such a mount, paths stay as /proc gives them.
#pragma once
#include <stdbool.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/macros.h"

// As proc_read of "cgroup" into an empty buffer, but with the host's paths. Pid 0 is this process.
MUST_CHECK int cgroup_read(pid_t pid, struct buffer *text);
// A new string: the most telling of those paths, or "" if they cannot be read.
char *cgroup_of(pid_t pid);
// The folder that stands for /sys/fs/cgroup with those paths.
const char *cgroup_root(void);
// Whether this process's cgroup namespace hides the group of process 1, and so probably those of its targets.
bool cgroup_view_is_partial(void);
// A new string: the host's path of a group that is given either so, or as /proc shows it here.
char *cgroup_host_path(const char *path);
// For a process whose group is out of sight: its container has that group at the top of its own mount. Returns an
// O_PATH descriptor of that folder for the controller, or a negative errno. It may block.
int cgroup_open_own_group(pid_t pid, const char *controller, bool *ret_is_version_1);

// A new string: where `path` leads from the group `base`.
char *cgroup_join(const char *base, const char *path);
// How many levels above our namespace's root a line of mountinfo shows the hierarchy with these controllers ("" for
// version 2), under /sys/fs/cgroup. *ret_folder is then a new string, such as "/memory". 0 if it shows none.
unsigned cgroup_mount_height(const char *line, const char *controllers, char **ret_folder);
