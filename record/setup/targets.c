#include "record/setup/targets.h"

#include <ctype.h>

#include "base/text.h"
#include "events/pod_path.h"
#include "linux/cgroup.h"
#include "linux/cgroup_view.h"
#include "linux/container_names.h"
#include "linux/pods.h"

#define MAX_GROUP_NAME 32
#define SHORT_ID_LENGTH 12 // As engines print it. So many hexadecimal digits are no name.

static pid_t *find_pid(const struct targets *targets, pid_t pid)
{
	for (size_t i = 0; i < targets->count; i++)
		if (targets->pids[i] == pid)
			return &targets->pids[i];
	return NULL;
}

static void add_target(struct targets *targets, pid_t pid, const char *name)
{
	if (!find_pid(targets, pid))
		*ARRAY_PUSH(targets->pids, targets->count, targets->capacity) = pid;
	targets->running = targets->count;
	if (!targets->name)
		targets->name = xstrdup(name);
}

static int add_pid(struct targets *targets, pid_t pid, struct error *err)
{
	struct proc_status status;
	if (proc_read_status(pid, &status) < 0 || proc_has_exited(&status)) {
		error_say(err, ERROR_INPUT, -ESRCH, "no process has pid %d", pid);
		error_advise(err, "Give the pid as `ps` shows it here: for a process in a container, the host's pid.");
		return -ESRCH;
	}
	if (status.pid != pid) {
		error_say(err, ERROR_INPUT, -ESRCH, "%d is a thread, not a process", pid);
		error_advise(err, "Record its process with --pid %d.", status.pid);
		return -ESRCH;
	}
	add_target(targets, pid, status.comm);
	return 0;
}

static int add_name(struct targets *targets, const char *name, bool may_be_absent, struct error *err)
{
	targets->rules->name = xstrdup(name);
	targets->name = targets->name ?: xstrdup(basename(name));
	size_t count, matches = 0;
	CLEANUP(freep) pid_t *pids = proc_list_processes(&count);
	for (size_t i = 0; i < count; i++) {
		if (target_rules_match(targets->rules, pids[i]) & MATCHES_NAME) {
			add_target(targets, pids[i], name);
			matches++;
		}
	}
	if (matches || may_be_absent)
		return 0;
	CLEANUP(freep) struct proc_status *statuses = xcalloc(count, sizeof(*statuses));
	struct nearest_name nearest = { .typed = name };
	for (size_t i = 0; i < count; i++)
		if (pids[i] != getpid() && proc_read_status(pids[i], &statuses[i]) == 0 && statuses[i].state != 'Z')
			nearest_name_offer(&nearest, statuses[i].comm);
	error_say(err, ERROR_INPUT, -EINVAL, "no process is named '%s'", name);
	if (nearest.best)
		error_advise(err, "Did you mean '%s'?", nearest.best);
	else
		error_advise(err, "Give the name of its program, or of the assembly that dotnet runs; or use --pid.");
	return -EINVAL;
}

static void put_text(struct buffer *list, const char *text)
{
	buffer_put(list, text, strlen(text) + 1);
}

static void add_member(struct targets *targets, pid_t pid)
{
	add_target(targets, pid, "");
	map_put(&targets->with_children, pid, targets);
}

// Adds the processes that one option's rule finds. `groups` gets the group of the first, and that of one in another
// container if there is any.
static void add_members(struct targets *targets, const struct target_rules *rule, char *groups[2])
{
	size_t count;
	CLEANUP(freep) pid_t *all = proc_list_processes(&count);
	for (size_t i = 0; i < count; i++) {
		CLEANUP(freep) char *group = target_rules_find_group(rule, all[i]);
		if (!group)
			continue;
		if (!targets->name)
			targets->name = xstrndup(basename(group), MAX_GROUP_NAME);
		add_member(targets, all[i]);
		if (!groups[0])
			groups[0] = TAKE(group);
		else if (!groups[1] && strncmp(cgroup_find_container(groups[0]) ?: "",
					       cgroup_find_container(group) ?: "", CONTAINER_ID_LENGTH) != 0)
			groups[1] = TAKE(group);
	}
}

static void free_groups(char *(*groups)[2])
{
	free((*groups)[0]);
	free((*groups)[1]);
}

static int add_cgroup(struct targets *targets, const char *typed, bool may_be_absent, struct error *err)
{
	CLEANUP(freep) char *shown = cgroup_normalize(typed), *path = cgroup_host_path(shown);
	put_text(&targets->rules->cgroups, path);
	put_text(&targets->listed_groups, path);
	targets->name = targets->name ?: xstrndup(basename(path), MAX_GROUP_NAME);
	targets->open_ended = true;
	CLEANUP(buffer_free) struct buffer pids = { 0 };
	if (cgroup_list_processes(cgroup_root(), path, &pids)) {
		for (struct cursor members = cursor_over(pids.data, pids.size); members.left;)
			add_member(targets, cursor_u32(&members));
		return 0;
	}
	CLEANUP(target_rules_unrefp) struct target_rules *rule = target_rules_create();
	put_text(&rule->cgroups, path);
	CLEANUP(free_groups) char *groups[2] = { 0 };
	add_members(targets, rule, groups);
	bool is_hidden = cgroup_view_is_partial() && !cgroup_is_out_of_sight(path);
	if (groups[0] || (may_be_absent && !is_hidden))
		return 0;
	error_say(err, ERROR_INPUT, -ENOENT, "there is no cgroup %s under /sys/fs/cgroup", path);
	error_advise(err, is_hidden ? "This cgroup namespace hides the host's paths. Give the path as /proc/PID/cgroup "
				      "shows it here, or start this container with --cgroupns=host."
				    : "Give the path as /proc/PID/cgroup shows it, such as /system.slice/app.service.");
	return -ENOENT;
}

// Takes a name, an id or its beginning, also behind a prefix such as "containerd://". A name comes first, as in
// engines.
static int add_container(struct targets *targets, const char *typed, bool may_be_absent, struct error *err)
{
	const char *scheme_end = strstr(typed, "://"),
		   *start = scheme_end ? scheme_end + 3 : typed + strspn(typed, " \t");
	CLEANUP(freep) char *name = xstrndup(start, strcspn(start, " \t\r\n")), *id = xstrdup(name);
	size_t length = strlen(name);
	for (char *c = id; *c; c++)
		*c = tolower(*c);
	bool is_word = length && !start[length + strspn(start + length, " \t\r\n")];
	bool may_be_id = is_word && length <= CONTAINER_ID_LENGTH && strspn(id, "0123456789abcdef") == length;
	bool may_be_name = is_word && (!may_be_id || length < SHORT_ID_LENGTH);

	CLEANUP(free_groups) char *groups[2] = { 0 };
	if (may_be_name) {
		CLEANUP(target_rules_unrefp) struct target_rules *rule = target_rules_create();
		put_text(&rule->container_names, name);
		bool is_unnamed = !targets->name;
		add_members(targets, rule, groups);
		if (is_unnamed && groups[0]) {
			free(targets->name);
			targets->name = xstrndup(name, MAX_GROUP_NAME);
		}
		may_be_id &= !groups[0];
	}
	if (may_be_id) {
		CLEANUP(target_rules_unrefp) struct target_rules *rule = target_rules_create();
		put_text(&rule->container_ids, id);
		add_members(targets, rule, groups);
	}
	if (may_be_id && groups[1]) {
		error_say(err, ERROR_INPUT, -EINVAL, "the ids of several containers begin with %s", id);
		error_advise(err, "Give more of it, such as %.12s or %.12s.", cgroup_find_container(groups[0]),
			     cgroup_find_container(groups[1]));
		return -EINVAL;
	}
	if (!groups[0] && !(may_be_absent && is_word)) {
		if (may_be_id) {
			error_say(err, ERROR_INPUT, -ESRCH, "no running container has an id that begins with %s", id);
			error_advise(err,
				     "Run on the container's host, where `docker ps` or `crictl ps` shows the ids; or "
				     "use --pid.");
		} else {
			error_say(err, ERROR_INPUT, -ESRCH, "no running container is known by the name '%s'", typed);
			error_advise(
				err,
				"Give the container's id, as `docker ps`, `podman ps` or `crictl ps` shows it. Names "
				"work only on the host, for containers that root's engine runs.");
		}
		return -ESRCH;
	}
	int rc = may_be_name && !groups[0] ? container_names_check(err) : 0;
	if (rc < 0)
		return rc;
	if (may_be_id && groups[0]) {
		CLEANUP(freep) char *whole = xstrndup(cgroup_find_container(groups[0]), CONTAINER_ID_LENGTH);
		put_text(&targets->rules->container_ids, whole);
	} else { // A short word is awaited only as a name: one id in 256 begins with "db".
		put_text(may_be_name ? &targets->rules->container_names : &targets->rules->container_ids,
			 may_be_name ? name : id);
	}
	if (groups[0])
		put_text(&targets->listed_groups, groups[0]);
	targets->name = targets->name ?: xstrndup(basename(name), MAX_GROUP_NAME);
	return 0;
}

// A pod between two runs of its container has no process, but the kubelet knows it.
static int check_pod_is_known(const char *pattern, struct error *err)
{
	CLEANUP(closep) int root_fd = pods_open_root();
	CLEANUP(buffer_free) struct buffer list = { 0 };
	pods_list(root_fd, &list);
	CLEANUP(freep) const char **paths = NULL;
	size_t count = 0, capacity = 0;
	const char *path;
	BUFFER_FOR_EACH_STRING(path, &list) {
		if (pod_pattern_matches(pattern, path))
			return 0;
		*ARRAY_PUSH(paths, count, capacity) = path;
	}
	error_say(err, ERROR_INPUT, -ESRCH, "this node has no pod '%s'", pattern);
	pod_pattern_advise(pattern, paths, count, err);
	return -ESRCH;
}

static int add_pods(struct targets *targets, const char *pattern, bool may_be_absent, struct error *err)
{
	int rc = pod_pattern_check(pattern, err) ?: pods_check(err);
	if (rc < 0)
		return rc;
	const char *name = strchr(pattern, '/') ? strchr(pattern, '/') + 1 : pattern;
	size_t length = strcspn(name, "*/");
	length -= length && name[length - 1] == '-';
	targets->name = targets->name ?: length ? xstrndup(name, MIN(length, MAX_GROUP_NAME)) : xstrdup("pods");
	targets->open_ended = true;

	CLEANUP(target_rules_unrefp) struct target_rules *rule = target_rules_create();
	put_text(&rule->pods, pattern);
	put_text(&targets->rules->pods, pattern);
	targets->rules->names_pod_containers |= rule->names_pod_containers = pod_path_has_container(pattern);
	CLEANUP(free_groups) char *groups[2] = { 0 };
	add_members(targets, rule, groups);
	return groups[0] || may_be_absent ? 0 : check_pod_is_known(pattern, err);
}

int targets_resolve(struct targets *targets, const struct target_settings *settings, pid_t command_pid,
		    struct error *err)
{
	*targets = (struct targets){ .rules = target_rules_create() };
	if (command_pid) {
		add_target(targets, command_pid, basename(settings->command.argv[0]));
		map_put(&targets->with_children, command_pid, targets);
	}
	int rc = settings->name ? add_name(targets, settings->name, settings->awaits_new, err) : 0;
	for (size_t i = 0; rc == 0 && i < settings->pid_count; i++)
		rc = add_pid(targets, settings->pids[i], err);
	targets->named_count = targets->count;
	const char *typed;
	BUFFER_FOR_EACH_STRING(typed, &settings->cgroups)
		rc = rc ?: add_cgroup(targets, typed, settings->awaits_new, err);
	BUFFER_FOR_EACH_STRING(typed, &settings->containers)
		rc = rc ?: add_container(targets, typed, settings->awaits_new, err);
	BUFFER_FOR_EACH_STRING(typed, &settings->pods)
		rc = rc ?: add_pods(targets, typed, settings->awaits_new, err);
	bool has_rules = targets->rules->name || target_rules_have_groups(targets->rules);
	targets->open_ended |= has_rules && settings->awaits_new;
	targets->machine = settings->machine || (!targets->count && !has_rules);
	if (!targets->name)
		targets->name = xstrdup("trace");
	return rc;
}

void targets_free(struct targets *targets)
{
	free(targets->pids);
	map_free(&targets->with_children);
	map_free(&targets->later_named);
	target_rules_unref(targets->rules);
	buffer_free(&targets->listed_groups);
	free(targets->newcomers);
	free(targets->name);
	*targets = (struct targets){ 0 };
}

void targets_select(struct targets *targets, struct process *process, const struct process *origin)
{
	const pid_t *listed = process->start_ns ? NULL : find_pid(targets, process->pid);
	bool by_exec = origin && origin->pid == process->pid;
	process->was_named = by_exec ? origin->was_named : listed && listed < targets->pids + targets->named_count;
	process->selects_children =
		listed ? targets_follow_children(targets, *listed) : origin && origin->selects_children;
	process->selected = targets->machine || listed || process->selects_children || (by_exec && origin->selected);
	if (process->start_ns && targets_can_grow(targets))
		*ARRAY_PUSH(targets->newcomers, targets->newcomer_count, targets->newcomer_capacity) =
			(struct newcomer){ .pid = process->pid, .serial = process->serial };
}

bool targets_can_grow(const struct targets *targets)
{
	return targets->rules->name || (!targets->machine && target_rules_have_groups(targets->rules));
}

void targets_add_match(struct targets *targets, struct process *process, unsigned match)
{
	if (match & MATCHES_NAME && !process->was_named)
		map_put(&targets->later_named, process->pid, targets);
	process->was_named |= !!(match & MATCHES_NAME);
	process->selects_children |= !!(match & MATCHES_GROUP);
}

bool targets_follow_children(const struct targets *targets, pid_t pid)
{
	return map_get(&targets->with_children, pid);
}

void targets_mark_ended(struct targets *targets, const struct process *process)
{
	if (process->replaced)
		return;
	map_remove(&targets->later_named, process->pid);
	pid_t *pid = find_pid(targets, process->pid);
	if (pid) {
		*pid = -1; // The number may go to another process.
		targets->running--;
	}
}

bool targets_have_ended(const struct targets *targets)
{
	return targets->count && !targets->running && !targets->later_named.count && !targets->open_ended;
}

pid_t *targets_list_threads(const struct targets *targets, size_t *count)
{
	pid_t *all = NULL;
	size_t capacity = 0;
	*count = 0;
	for (size_t i = 0; i < targets->count; i++) {
		size_t thread_count;
		CLEANUP(freep) pid_t *threads = proc_list_threads(targets->pids[i], &thread_count);
		struct proc_status status;
		bool leader_exited = proc_read_status(targets->pids[i], &status) == 0 && status.leader_exited;
		for (size_t t = 0; t < thread_count; t++)
			if (!leader_exited || threads[t] != targets->pids[i])
				*ARRAY_PUSH(all, *count, capacity) = threads[t];
	}
	return all;
}

bool targets_are_in_scope(const struct targets *targets, const struct perf_scope *scope)
{
	size_t count;
	CLEANUP(freep) pid_t *tids = targets_list_threads(targets, &count);
	CLEANUP(map_free) struct map known = { 0 };
	for (size_t i = 0; i < scope->tid_count; i++)
		map_put(&known, scope->tids[i], &known);
	for (size_t i = 0; i < count; i++)
		if (!map_get(&known, tids[i]))
			return false;
	return true;
}
