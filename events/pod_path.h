// A pod's path, "NAMESPACE/NAME" or "NAMESPACE/NAME/CONTAINER", and the patterns with which --pod selects paths.
#pragma once
#include <stdbool.h>

#include "base/error.h"
#include "base/text.h"

// ERROR_INPUT unless it is a path in which * stands for any part of a name, or a NAME alone, for any namespace.
MUST_CHECK int pod_pattern_check(const char *pattern, struct error *err);
// A pattern without a container matches each of the pod's containers.
bool pod_pattern_matches(const char *pattern, const char *path);

// The length of the part "NAMESPACE/NAME".
size_t pod_path_pod_length(const char *path);
// Of a path or a pattern.
static inline bool pod_path_has_container(const char *path)
{
	return path[pod_path_pod_length(path)];
}

// Tells the user what there is in place of a pattern that matched none of these paths.
void pod_pattern_advise(const char *pattern, const char *const *paths, size_t count, struct error *err);
