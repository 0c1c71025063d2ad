// Turns --cgroup and --container into the paths of control groups. Failures are ERROR_INPUT, with the remedy.
#pragma once
#include "base/buffer.h"
#include "base/error.h"

// Both functions return the path as a new string, and append the group's present processes to `pids` as pid_t.
MUST_CHECK int target_group_from_cgroup(const char *typed, char **ret_path, struct buffer *pids, struct error *err);
// Takes an id or its beginning, also behind a prefix such as "containerd://".
MUST_CHECK int target_group_from_container(const char *typed, char **ret_path, struct buffer *pids, struct error *err);
