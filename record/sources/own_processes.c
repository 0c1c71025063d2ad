#include "record/sources/own_processes.h"

struct own_processes own_processes_find(const struct source_context *context)
{
	struct own_processes own = { .recorder = getpid() };
	if (!context->settings->targets.command.argv)
		return own;
	own.command = context->targets->pids[0];
	struct proc_status status;
	if (proc_read_status(own.command, &status) == 0)
		own.keeper = status.parent_pid;
	return own;
}

// Until its exec, COMMAND's process runs the recorder's code. After the exec, the model has a new process with the same
// pid and a start time.
bool own_processes_include(const struct own_processes *own, const struct process *process)
{
	pid_t pid = process->pid;
	return pid && !process->start_ns && (pid == own->recorder || pid == own->keeper || pid == own->command);
}
