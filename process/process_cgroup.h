// The control group and the pod of one process, read from /proc in a job. The same job gives the process its inner pid.
#pragma once
#include "base/jobs.h"

struct process;

struct process_cgroup {
	char *path;	      // NULL until it has been read.
	char *pod;	      // As events/pod_path.h describes it; NULL outside pods.
	bool lacks_container; // That has only the pod.
	uint32_t version;     // Grows whenever the path or the pod changes.
	uint64_t read_ns, entered_ns;
	job_id job;
};

void process_cgroup_inherit(struct process_cgroup *cgroup, const struct process_cgroup *origin);
void process_cgroup_read(struct process *process);
// Reads it again if the last reading is old, since a process may be moved to another group.
void process_cgroup_refresh(struct process *process);
