#include "record/setup/target_rules.h"

#include "base/text.h"
#include "events/pod_path.h"
#include "linux/cgroup.h"
#include "linux/cgroup_view.h"
#include "linux/container_names.h"
#include "linux/dotnet_host.h"
#include "linux/maps.h"
#include "linux/pods.h"

#define DOTNET_HOST "dotnet"

struct target_rules *target_rules_create(void)
{
	struct target_rules *rules = xcalloc(1, sizeof(*rules));
	rules->references = 1;
	return rules;
}

void target_rules_unref(struct target_rules *rules)
{
	if (!rules || --rules->references)
		return;
	free(rules->name);
	buffer_free(&rules->cgroups);
	buffer_free(&rules->container_ids);
	buffer_free(&rules->container_names);
	buffer_free(&rules->pods);
	free(rules);
}

// `dotnet App.dll` goes by the name App.
static bool runs_assembly(const struct buffer *command_line, const char *name)
{
	const char *path = dotnet_host_parse(command_line).assembly, *file = path ? basename(path) : NULL;
	return file && (strcmp(file, name) == 0 ||
			(strlen(name) == (size_t)(strrchr(file, '.') - file) && text_starts_with(file, name)));
}

static bool has_name(pid_t pid, const char *name)
{
	struct proc_status status;
	if (pid == getpid() || proc_read_status(pid, &status) < 0 || proc_has_exited(&status))
		return false;
	if (strcmp(status.comm, name) == 0)
		return true;
	CLEANUP(freep) char *program = proc_read_link(pid, "exe");
	if (!program)
		return false;
	CLEANUP(freep) char *path = path_without_deleted(program);
	if (strcmp(basename(path), name) == 0)
		return true;
	CLEANUP(buffer_free) struct buffer command_line = { 0 };
	return strcmp(basename(path), DOTNET_HOST) == 0 && proc_read(pid, "cmdline", &command_line) == 0 &&
	       runs_assembly(&command_line, name);
}

static bool is_wanted_container(const struct target_rules *rules, const char *id)
{
	const char *prefix, *name;
	BUFFER_FOR_EACH_STRING(prefix, &rules->container_ids)
		if (text_starts_with(id, prefix))
			return true;
	BUFFER_FOR_EACH_STRING(name, &rules->container_names)
		if (container_has_name(id, name))
			return true;
	return false;
}

// `path` is one of a process's groups. It may be cut short.
static bool is_in_groups(const struct target_rules *rules, char *path)
{
	const char *group, *name;
	BUFFER_FOR_EACH_STRING(group, &rules->cgroups)
		if (cgroup_contains(group, path))
			return true;
	BUFFER_FOR_EACH_STRING(name, &rules->container_names)
		if (container_is_containerd_task(path, name))
			return true;
	// From the innermost container outwards, since one may run others.
	for (const char *id; (id = cgroup_find_container(path)); path[id - path] = '\0') {
		if (is_wanted_container(rules, id)) {
			*strchrnul(id, '/') = '\0';
			return true;
		}
	}
	return false;
}

static bool is_in_pods(const struct target_rules *rules, const char *path)
{
	CLEANUP(freep) char *pod = pods_name(path, rules->names_pod_containers);
	const char *pattern;
	BUFFER_FOR_EACH_STRING(pattern, &rules->pods)
		if (pod && pod_pattern_matches(pattern, pod))
			return true;
	return false;
}

char *target_rules_find_group(const struct target_rules *rules, pid_t pid)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	if (!target_rules_have_groups(rules) || cgroup_read(pid, &text) < 0)
		return NULL;
	CLEANUP(freep) char *chosen = rules->pods.size ? cgroup_choose_path(buffer_string(&text)) : NULL;
	if (chosen && is_in_pods(rules, chosen))
		return TAKE(chosen);
	const char *controllers;
	char *rest = buffer_string(&text);
	for (char *path; (path = cgroup_next_path(&rest, &controllers));)
		if (is_in_groups(rules, path))
			return xstrdup(path);
	return NULL;
}

unsigned target_rules_match(const struct target_rules *rules, pid_t pid)
{
	CLEANUP(freep) char *group = target_rules_find_group(rules, pid);
	return (group ? MATCHES_GROUP : 0) | (rules->name && has_name(pid, rules->name) ? MATCHES_NAME : 0);
}

bool target_rules_may_match(const struct target_rules *rules, const struct process *process)
{
	if (target_rules_have_groups(rules) && !process->selects_children)
		return true;
	if (!rules->name || process->was_named)
		return false;
	if (!process->program || process->mappings.awaits_program)
		return true;
	const struct thread *leader = map_get(&process->threads.by_tid, process->pid);
	const char *program = basename(process->program);
	return strcmp(program, rules->name) == 0 || strcmp(program, DOTNET_HOST) == 0 ||
	       (leader && strcmp(leader->name, rules->name) == 0);
}
