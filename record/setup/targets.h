// Which processes a recording is about.
#pragma once
#include "process/process.h"
#include "record/setup/settings.h"

struct targets {
	bool machine;
	bool follow_children;
	pid_t *pids; // COMMAND's pid and the named ones, and then those that the groups held at the start.
	size_t count, capacity, named_count;
	struct buffer groups; // Paths of cgroups, each with its final zero.
	bool open_ended;      // A cgroup is recorded, so new targets can appear after all have ended.
	size_t running;	      // How many of the pids have not ended.
	char *name;	      // The name from which the default output file is named.
};

// Checks the pids, and finds those of the name and the groups. command_pid is 0 without a COMMAND.
MUST_CHECK int targets_resolve(struct targets *targets, const struct target_settings *settings, pid_t command_pid,
			       struct error *err);
void targets_free(struct targets *targets);

// Decides whether a process that the model has just reported is a target. `origin` is as the model gives it.
void targets_select(const struct targets *targets, struct process *process, const struct process *origin);
void targets_mark_ended(struct targets *targets, const struct process *process);
bool targets_have_ended(const struct targets *targets);

// A new array of the threads that the named processes have now.
pid_t *targets_list_threads(const struct targets *targets, size_t *count);
