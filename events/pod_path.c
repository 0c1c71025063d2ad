#include "events/pod_path.h"

#include <fnmatch.h>

#include "base/alloc.h"

#define MAX_PARTS 3
#define MAX_SUGGESTED 3

int pod_pattern_check(const char *pattern, struct error *err)
{
	const char *at = pattern;
	for (size_t parts = 0, length; parts < MAX_PARTS; parts++, at++) {
		at += length = strspn(at, "abcdefghijklmnopqrstuvwxyz0123456789-.*");
		if (length && !*at)
			return 0;
		if (!length || *at != '/')
			break;
	}
	error_say(err, ERROR_INPUT, -EINVAL, "--pod takes NAMESPACE/NAME or NAMESPACE/NAME/CONTAINER, but got '%s'",
		  pattern);
	error_advise(err, "`kubectl get pods -A` shows the names. For a Deployment's pods, write 'shop/api-*'.");
	return -EINVAL;
}

bool pod_pattern_matches(const char *pattern, const char *path)
{
	const char *slash = strchr(path, '/');
	return slash && fnmatch(pattern, strchr(pattern, '/') ? path : slash + 1, FNM_PATHNAME | FNM_LEADING_DIR) == 0;
}

size_t pod_path_pod_length(const char *path)
{
	const char *slash = strchr(path, '/');
	return strchrnul(slash ? slash + 1 : path, '/') - path;
}

static bool matches_pod(const char *pattern, const char *path)
{
	CLEANUP(freep) char *pod = xstrndup(pattern, pod_path_pod_length(pattern));
	return pod_pattern_matches(pod, path);
}

// 3 for another container of the pod, 2 if the pod's name begins as typed, 1 for a pod in that namespace.
static int closeness(const char *pattern, const char *path)
{
	const char *slash = strchr(pattern, '/'), *name = slash ? slash + 1 : pattern;
	if (matches_pod(pattern, path))
		return 3;
	if (strncmp(strchrnul(path, '/') + !!strchr(path, '/'), name, strcspn(name, "*/")) == 0)
		return 2;
	return slash && strncmp(pattern, path, name - pattern) == 0;
}

void pod_pattern_advise(const char *pattern, const char *const *paths, size_t count, struct error *err)
{
	int best = 0;
	for (size_t i = 0; i < count; i++)
		best = MAX(best, closeness(pattern, paths[i]));
	CLEANUP(buffer_free) struct buffer list = { 0 };
	size_t listed = 0;
	for (size_t i = 0; i < count && listed <= MAX_SUGGESTED; i++) {
		int length = best == 3 ? strlen(paths[i]) : pod_path_pod_length(paths[i]);
		CLEANUP(freep) char *item = xasprintf(" %.*s,", length, paths[i]);
		if (closeness(pattern, paths[i]) == best && !strstr(buffer_string(&list), item))
			buffer_text(&list, listed++ < MAX_SUGGESTED ? item : " and more,");
	}
	list.size -= !!list.size;
	error_advise(err, "There %s%s. A * stands for any part of a name, as in 'shop/api-*'.",
		     listed == 1 ? "is" : "are", listed ? buffer_string(&list) : " none");
}
