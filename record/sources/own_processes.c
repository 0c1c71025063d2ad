#include "record/sources/own_processes.h"

struct own_processes own_processes_find(const struct source_context *context)
{
	struct own_processes own = { .recorder = getpid() };
	if (!context->settings->targets.command.argv)
		return own;
	own.command = context->targets->pids[0];
	struct proc_status status;
	if (proc_read_status(own.command, &status) < 0)
		return own;
	own.keeper = status.parent_pid;
	CLEANUP(freep) char *name = xasprintf("task/%d/children", own.keeper);
	CLEANUP(buffer_free) struct buffer children = { 0 };
	if (proc_read(own.keeper, name, &children) == 0) // The sweeper is the elder.
		own.sweeper = strtol(buffer_string(&children), NULL, 10);
	return own;
}

// Until its exec, COMMAND's process runs the recorder's code. After the exec, the model has a new process with the same
// pid and a start time.
bool own_processes_include(const struct own_processes *own, const struct process *process)
{
	pid_t pid = process->pid;
	return pid && !process->start_ns &&
	       (pid == own->recorder || pid == own->keeper || pid == own->sweeper || pid == own->command);
}
