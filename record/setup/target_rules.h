// What makes a process a target, other than its pid: at the start and whenever a new one turns up.
#pragma once
#include "linux/proc.h"
#include "process/process.h"

enum target_match {
	MATCHES_NAME = 1,  // The process is a target, as if --pid had named it.
	MATCHES_GROUP = 2, // So are its descendants.
};

// They do not change once the recording runs, so jobs share them. Only the recording's thread counts references.
struct target_rules {
	unsigned references;
	char *name; // NULL without --name.
	// Lists of texts, each with its final zero.
	struct buffer cgroups;			      // The host's paths.
	struct buffer container_ids, container_names; // An id may be only the beginning of one.
	struct buffer pods;			      // Patterns, as events/pod_path.h describes them.
	bool names_pod_containers; // One of them does. Such a name is known only a while after the container's start.
};

struct target_rules *target_rules_create(void);
void target_rules_unref(struct target_rules *rules);
DEFINE_CLEANUP(struct target_rules, target_rules_unref)

static inline bool target_rules_have_groups(const struct target_rules *rules)
{
	return rules->cgroups.size || rules->container_ids.size || rules->container_names.size || rules->pods.size;
}

// A set of enum target_match. It reads /proc, and may block.
unsigned target_rules_match(const struct target_rules *rules, pid_t pid);
// False if what the model knows of the process rules out a match that it does not have yet. It does not block.
bool target_rules_may_match(const struct target_rules *rules, const struct process *process);
// A new string or NULL: the group that brings the process under the rules, cut to the level of a container's own.
char *target_rules_find_group(const struct target_rules *rules, pid_t pid);
