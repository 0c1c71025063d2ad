#include "symbolize/confinement.h"

#include <errno.h>
#include <fcntl.h>
#include <seccomp.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/alloc.h"
#include "base/file.h"

#define MAX_STATM_SIZE 1000

static void set_limit(int resource, uint64_t value)
{
	struct rlimit limit;
	if (getrlimit(resource, &limit) < 0)
		_exit(EXIT_FAILURE);
	limit.rlim_cur = limit.rlim_max = MIN(value, limit.rlim_cur);
	if (setrlimit(resource, &limit) < 0)
		_exit(EXIT_FAILURE);
}

void limit_child(struct child_limits limits)
{
	// In a container with less memory than the limit, this process is the one to be killed.
	CLEANUP(closep) int score_fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
	if (score_fd >= 0)
		dprintf(score_fd, "1000");
	CLEANUP(buffer_free) struct buffer pages = { 0 };
	if (file_read_all(AT_FDCWD, "/proc/self/statm", MAX_STATM_SIZE, &pages) == 0)
		limits.memory_bytes += strtoull(buffer_string(&pages), NULL, 10) * sysconf(_SC_PAGESIZE);
	set_limit(RLIMIT_AS, limits.memory_bytes);
	set_limit(RLIMIT_CPU, limits.cpu_seconds);
	set_limit(RLIMIT_CORE, 0);
	prctl(PR_SET_DUMPABLE, 0); // That limit does not hold for a program in core_pattern.
}

void confine_child(struct child_limits limits, int last_fd)
{
	static const int allowed[] = { SCMP_SYS(read),	    SCMP_SYS(pread64),	    SCMP_SYS(recvfrom),
				       SCMP_SYS(sendto),    SCMP_SYS(fstat),	    SCMP_SYS(newfstatat),
				       SCMP_SYS(fcntl),	    SCMP_SYS(mmap),	    SCMP_SYS(munmap),
				       SCMP_SYS(mremap),    SCMP_SYS(mprotect),	    SCMP_SYS(madvise),
				       SCMP_SYS(brk),	    SCMP_SYS(futex),	    SCMP_SYS(exit_group),
				       SCMP_SYS(exit),	    SCMP_SYS(rt_sigreturn), SCMP_SYS(write),
				       SCMP_SYS(setitimer), SCMP_SYS(clock_gettime) };
	limit_child(limits);
	closefrom(last_fd + 1);
	set_limit(RLIMIT_NOFILE, 0); // For where there is no seccomp.
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int rc = filter ? 0 : -ENOMEM;
	for (size_t i = 0; i < ARRAY_SIZE(allowed) && rc == 0; i++)
		rc = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0);
	if (rc == 0)
		seccomp_load(filter);
}
