// The names of containers, from the files in which root's engines keep them. No engine is asked, so none can block us.
#pragma once
#include <stdbool.h>

#include "base/cursor.h"
#include "base/error.h"

// Whether Docker or Podman has given that name to the container with this id, which is CONTAINER_ID_LENGTH long and
// needs no final zero. Any thread may ask.
bool container_has_name(const char *id, const char *name);
// Whether the cgroup is in a container that `ctr` started under this id, which can be any word.
bool container_is_containerd_task(const char *path, const char *id);
// ERROR_MACHINE, with the remedy, if no engine's files are in reach, so that no name can ever match.
MUST_CHECK int container_names_check(struct error *err);

// A new string or NULL: the name in Docker's config.v2.json, or that of the id in Podman's containers.json.
char *container_name_parse(struct cursor text, const char *id);
