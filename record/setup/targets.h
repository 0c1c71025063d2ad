// Which processes a recording is about.
#pragma once
#include "linux/perf_events.h"
#include "process/process.h"
#include "record/setup/settings.h"
#include "record/setup/target_rules.h"

// A young process that may come to match the rules.
struct newcomer {
	pid_t pid;
	unsigned check_count;
	uint64_t serial;
};

struct targets {
	bool machine;
	pid_t *pids; // COMMAND's pid and the named ones, and then those that the groups held at the start.
	size_t count, capacity, named_count;
	struct map with_children; // The pids whose descendants are targets too: COMMAND's and those in the groups.
	size_t running;		  // How many of the pids have not ended.
	struct map later_named;	  // The running pids that --name has found since the start.
	bool open_ended;	  // New targets are awaited even after all have ended.
	struct target_rules *rules;
	struct buffer listed_groups; // The cgroups that are polled for members, each with its final zero.
	struct newcomer *newcomers;
	size_t newcomer_count, newcomer_capacity;
	bool may_have_missed; // Processes may have started without a record.
	char *name;	      // The name from which the default output file is named.
};

// Checks the pids, and finds those of the name and the groups. command_pid is 0 without a COMMAND.
MUST_CHECK int targets_resolve(struct targets *targets, const struct target_settings *settings, pid_t command_pid,
			       struct error *err);
void targets_free(struct targets *targets);

// Decides whether a process that the model has just reported is a target. `origin` is as the model gives it.
void targets_select(struct targets *targets, struct process *process, const struct process *origin);
// Whether processes that start later are held against the rules.
bool targets_can_grow(const struct targets *targets);
// A running process has been found to match the rules in these ways.
void targets_add_match(struct targets *targets, struct process *process, unsigned match);
// Whether the descendants of one of the pids are targets too.
bool targets_follow_children(const struct targets *targets, pid_t pid);
void targets_mark_ended(struct targets *targets, const struct process *process);
bool targets_have_ended(const struct targets *targets);

// A new array of the threads that the named processes have now.
pid_t *targets_list_threads(const struct targets *targets, size_t *count);
// Whether the scope lists all of those threads.
bool targets_are_in_scope(const struct targets *targets, const struct perf_scope *scope);
