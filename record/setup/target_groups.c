#include "record/setup/target_groups.h"

#include <ctype.h>

#include "linux/cgroup.h"
#include "linux/proc.h"

int target_group_from_cgroup(const char *typed, char **ret_path, struct buffer *pids, struct error *err)
{
	CLEANUP(freep) char *path = cgroup_normalize(typed);
	if (strstr(path, "/..") || !cgroup_list_processes(path, pids)) {
		error_say(err, ERROR_INPUT, -ENOENT, "there is no cgroup %s under /sys/fs/cgroup", path);
		error_advise(err, "Give the path as /proc/PID/cgroup shows it, such as /system.slice/app.service.");
		return -ENOENT;
	}
	*ret_path = TAKE(path);
	return 0;
}

// A new string: the group, up to the container's own level, if the process is in a container whose id begins so.
static char *find_container_group(pid_t pid, const char *prefix)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	if (proc_read(pid, "cgroup", &text) < 0)
		return NULL;
	const char *controllers;
	char *rest = buffer_string(&text);
	for (char *path; (path = cgroup_next_path(&rest, &controllers));) {
		// From the innermost container outwards, since one may run others.
		for (const char *id; (id = cgroup_find_container(path)); path[id - path] = '\0')
			if (strncmp(id, prefix, strlen(prefix)) == 0)
				return xstrndup(path, strchrnul(id, '/') - path);
	}
	return NULL;
}

static int parse_container_id(const char *typed, char **ret, struct error *err)
{
	const char *scheme_end = strstr(typed, "://"),
		   *start = scheme_end ? scheme_end + 3 : typed + strspn(typed, " \t");
	size_t length = strspn(start, "0123456789abcdefABCDEF");
	if (!length || length > CONTAINER_ID_LENGTH || start[length + strspn(start + length, " \t\r\n")]) {
		error_say(err, ERROR_INPUT, -EINVAL, "--container takes a container's id, and '%s' is not one", typed);
		error_advise(err, "`docker ps`, `podman ps` and `crictl ps` show the ids.");
		return -EINVAL;
	}
	*ret = xstrndup(start, length);
	for (char *c = *ret; *c; c++)
		*c = tolower(*c);
	return 0;
}

int target_group_from_container(const char *typed, char **ret_path, struct buffer *pids, struct error *err)
{
	CLEANUP(freep) char *prefix = NULL, *found = NULL;
	int rc = parse_container_id(typed, &prefix, err);
	if (rc < 0)
		return rc;
	size_t count;
	CLEANUP(freep) pid_t *all = proc_list_processes(&count);
	for (size_t i = 0; i < count; i++) {
		CLEANUP(freep) char *group = find_container_group(all[i], prefix);
		if (!group)
			continue;
		if (found &&
		    memcmp(cgroup_find_container(found), cgroup_find_container(group), CONTAINER_ID_LENGTH) != 0) {
			error_say(err, ERROR_INPUT, -EINVAL, "the ids of several containers begin with %s", prefix);
			error_advise(err, "Give more of it, such as %.12s or %.12s.", cgroup_find_container(found),
				     cgroup_find_container(group));
			return -EINVAL;
		}
		found = found ?: TAKE(group);
		buffer_put(pids, &all[i], sizeof(all[i]));
	}
	if (!found) {
		error_say(err, ERROR_INPUT, -ESRCH, "no running container has an id that begins with %s", prefix);
		error_advise(
			err,
			"Run on the container's host, where `docker ps` or `crictl ps` shows the ids; or use --pid.");
		return -ESRCH;
	}
	*ret_path = TAKE(found);
	return 0;
}
