#include "linux/yama.h"

#include <linux/capability.h>

#include "base/file.h"
#include "linux/perf_events.h"

enum yama_scope {
	YAMA_OFF,
	YAMA_DESCENDANTS,
	YAMA_CAPABILITY,
	YAMA_NOBODY,
};

int yama_check(struct error *err)
{
	long scope = file_read_number("/proc/sys/kernel/yama/ptrace_scope", YAMA_OFF);
	if (scope <= YAMA_OFF || (scope < YAMA_NOBODY && has_capability(CAP_SYS_PTRACE)))
		return 0;
	error_say(err, ERROR_MACHINE, -EPERM, "kernel.yama.ptrace_scope is %ld, at which %s", scope,
		  scope == YAMA_DESCENDANTS  ? "this user may read the memory only of processes that rec-trace starts"
		  : scope == YAMA_CAPABILITY ? "reading a process's memory takes CAP_SYS_PTRACE"
					     : "not even root may read a process's memory");
	if (scope == YAMA_DESCENDANTS)
		error_advise(err, "Run with sudo, start the program with -- COMMAND, or set it to 0.");
	else if (scope == YAMA_CAPABILITY)
		error_advise(err, "Run with sudo, or set it to 0.");
	else
		error_advise(err, "Lower it in /etc/sysctl.d, and restart the machine.");
	return -EPERM;
}
