#include "record/setup/targets.h"

#include "base/text.h"
#include "linux/dotnet_host.h"
#include "record/setup/target_groups.h"

#define MAX_LISTED 8
#define MAX_GROUP_NAME 32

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

// `dotnet App.dll` goes by the name App.
static bool runs_assembly(const struct buffer *command_line, const char *name)
{
	const char *path = dotnet_host_parse(command_line).assembly, *file = path ? basename(path) : NULL;
	return file && (strcmp(file, name) == 0 || (strlen(name) == (size_t)(strrchr(file, '.') - file) &&
						    strncmp(file, name, strlen(name)) == 0));
}

static bool has_name(pid_t pid, const struct proc_status *status, const char *name)
{
	if (strcmp(status->comm, name) == 0)
		return true;
	CLEANUP(freep) char *program = proc_read_link(pid, "exe");
	if (!program)
		return false;
	CLEANUP(freep) char *path = path_without_deleted(program);
	if (strcmp(basename(path), name) == 0)
		return true;
	CLEANUP(buffer_free) struct buffer command_line = { 0 };
	return strcmp(basename(path), "dotnet") == 0 && proc_read(pid, "cmdline", &command_line) == 0 &&
	       runs_assembly(&command_line, name);
}

static int add_name(struct targets *targets, const char *name, struct error *err)
{
	size_t count, matches = 0;
	CLEANUP(freep) pid_t *pids = proc_list_processes(&count);
	CLEANUP(freep) struct proc_status *statuses = xcalloc(count, sizeof(*statuses));
	CLEANUP(buffer_free) struct buffer list = { 0 };
	struct nearest_name nearest = { .typed = name };
	pid_t found = 0;
	for (size_t i = 0; i < count; i++) {
		if (pids[i] == getpid() || proc_read_status(pids[i], &statuses[i]) < 0 || statuses[i].state == 'Z')
			continue;
		nearest_name_offer(&nearest, statuses[i].comm);
		if (has_name(pids[i], &statuses[i], name) && matches++ < MAX_LISTED)
			buffer_printf(&list, " --pid %d", found = pids[i]);
	}
	if (matches == 1) {
		add_target(targets, found, name);
		return 0;
	}
	if (matches) {
		error_say(err, ERROR_INPUT, -EINVAL, "%zu processes are named '%s'", matches, name);
		error_advise(err, "Choose among them, or take several:%s", buffer_string(&list));
	} else {
		error_say(err, ERROR_INPUT, -EINVAL, "no process is named '%s'", name);
		if (nearest.best)
			error_advise(err, "Did you mean '%s'?", nearest.best);
		else
			error_advise(
				err,
				"Give the name of its program, or of the assembly that dotnet runs; or use --pid.");
	}
	return -EINVAL;
}

typedef int group_finder(const char *typed, char **ret_path, struct buffer *pids, struct error *err);

static int add_groups(struct targets *targets, const struct buffer *typed, group_finder *find, struct error *err)
{
	for (struct cursor words = cursor_over(typed->data, typed->size); words.left;) {
		CLEANUP(freep) char *path = NULL;
		CLEANUP(buffer_free) struct buffer pids = { 0 };
		int rc = find(cursor_string(&words), &path, &pids, err);
		if (rc < 0)
			return rc;
		buffer_put(&targets->groups, path, strlen(path) + 1);
		if (!targets->name)
			targets->name = xstrndup(basename(path), MAX_GROUP_NAME);
		for (struct cursor members = cursor_over(pids.data, pids.size); members.left;) {
			pid_t pid = cursor_u32(&members);
			add_target(targets, pid, "");
			map_put(&targets->with_children, pid, targets);
		}
	}
	return 0;
}

int targets_resolve(struct targets *targets, const struct target_settings *settings, pid_t command_pid,
		    struct error *err)
{
	*targets = (struct targets){ 0 };
	if (command_pid) {
		add_target(targets, command_pid, basename(settings->command.argv[0]));
		map_put(&targets->with_children, command_pid, targets);
	}
	int rc = settings->name ? add_name(targets, settings->name, err) : 0;
	for (size_t i = 0; rc == 0 && i < settings->pid_count; i++)
		rc = add_pid(targets, settings->pids[i], err);
	targets->named_count = targets->count;
	targets->open_ended = settings->cgroups.size;
	if (rc == 0 && (rc = add_groups(targets, &settings->cgroups, target_group_from_cgroup, err)) == 0)
		rc = add_groups(targets, &settings->containers, target_group_from_container, err);
	targets->machine = settings->machine || (!targets->count && !targets->groups.size);
	if (!targets->name)
		targets->name = xstrdup("trace");
	return rc;
}

void targets_free(struct targets *targets)
{
	free(targets->pids);
	map_free(&targets->with_children);
	buffer_free(&targets->groups);
	free(targets->name);
	*targets = (struct targets){ 0 };
}

void targets_select(const struct targets *targets, struct process *process, const struct process *origin)
{
	const pid_t *listed = process->start_ns ? NULL : find_pid(targets, process->pid);
	bool by_exec = origin && origin->pid == process->pid;
	process->was_named = by_exec ? origin->was_named : listed && listed < targets->pids + targets->named_count;
	process->selects_children =
		listed ? targets_follow_children(targets, *listed) : origin && origin->selects_children;
	process->selected = targets->machine || listed || process->selects_children || (by_exec && origin->selected);
}

bool targets_follow_children(const struct targets *targets, pid_t pid)
{
	return map_get(&targets->with_children, pid);
}

void targets_mark_ended(struct targets *targets, const struct process *process)
{
	pid_t *pid = process->replaced ? NULL : find_pid(targets, process->pid);
	if (pid) {
		*pid = -1; // The number may go to another process.
		targets->running--;
	}
}

bool targets_have_ended(const struct targets *targets)
{
	return targets->count && !targets->running && !targets->open_ended;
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
