#include "record/probe/reach.h"

#include <linux/capability.h>

#include "linux/cgroup.h"
#include "linux/cgroup_view.h"
#include "linux/container.h"
#include "linux/perf_events.h"
#include "linux/pods.h"
#include "linux/proc.h"

int probe_host_processes(const struct cpu_list *cpus, struct error *err)
{
	(void)cpus;
	if (proc_is_in_first_namespace())
		return 0;
	error_say(err, ERROR_MACHINE, -ESRCH, "this PID namespace is not the host's, and shows only its own processes");
	error_advise(err,
		     "Start the container with --pid=host, or with --pid=container:NAME for one neighbour; in a pod, "
		     "set hostPID.");
	return -ESRCH;
}

int probe_other_users(const struct cpu_list *cpus, struct error *err)
{
	(void)cpus;
	if (has_capability(CAP_SYS_PTRACE) && has_capability(CAP_DAC_OVERRIDE))
		return 0;
	if (!container_explain_refusal(NEEDS_OTHER_USERS, "their files and sockets", err)) {
		error_say(err, ERROR_MACHINE, -EPERM,
			  "their files and sockets take CAP_SYS_PTRACE and CAP_DAC_OVERRIDE");
		error_advise(err, "Run with sudo.");
	}
	return -EPERM;
}

int probe_cgroups(const struct cpu_list *cpus, struct error *err)
{
	(void)cpus;
	if (cgroup_view_is_partial())
		error_say(err, ERROR_MACHINE, -ENOENT, "this cgroup namespace hides the groups of other processes");
	else if (!cgroup_list_processes(cgroup_root(), "/", NULL))
		error_say(err, ERROR_MACHINE, -ENOENT, "no cgroups are mounted on " CGROUP_ROOT);
	else
		return 0;
	error_advise(err, pods_is_inside()
				  ? "Mount the node's " CGROUP_ROOT " at the same path, as a read-only hostPath volume."
				  : "Mount the host's there: in a container, with -v " CGROUP_ROOT ":" CGROUP_ROOT
				    ":ro.");
	return -ENOENT;
}
