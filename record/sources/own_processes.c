#include "record/sources/own_processes.h"

struct own_processes own_processes_find(const struct source_context *context)
{
	struct own_processes own = { .recorder = getpid() };
	if (!context->settings->targets.command.argv)
		return own;
	struct proc_status status;
	if (proc_read_status(context->targets->pids[0], &status) < 0)
		return own;
	own.keeper = status.parent_pid;
	CLEANUP(freep) char *name = xasprintf("task/%d/children", own.keeper);
	CLEANUP(buffer_free) struct buffer children = { 0 };
	if (proc_read(own.keeper, name, &children) == 0) // The sweeper is the elder.
		own.sweeper = strtol(buffer_string(&children), NULL, 10);
	return own;
}

bool own_processes_include(const struct own_processes *own, const struct process *process)
{
	pid_t pid = process->pid;
	return process->is_launcher ||
	       (pid && !process->start_ns && (pid == own->recorder || pid == own->keeper || pid == own->sweeper));
}
