// The pods of a Kubernetes node. A process's cgroup gives its pod's uid and its container's id, and the kubelet's log
// folders give their names. A pod can change neither. These functions read folders, so call them in a job.
#pragma once
#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"

// A descriptor of the root that has the kubelet's folders: ours, or /host as under `kubectl debug node`.
int pods_open_root(void);
// A new string, a path as events/pod_path.h describes it; NULL if the kubelet knows no such pod. It has no container
// for a pod's sandbox, nor in the moment between a container's start and the kubelet's note of it. For a cgroup
// without a pod's uid, the first function opens nothing.
char *pods_name(const char *cgroup, bool with_container);
char *pods_name_in_root(int root_fd, const char *cgroup, bool with_container);
// Appends the path of each container that the kubelet has logs for, with its final zero. Some may have ended.
void pods_list(int root_fd, struct buffer *paths);

// ERROR_MACHINE, with the remedy, unless pods can be found and named from here.
MUST_CHECK int pods_check(struct error *err);
// Whether this process runs in a pod.
bool pods_is_inside(void);
