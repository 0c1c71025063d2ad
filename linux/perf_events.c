#include "linux/perf_events.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/file.h"
#include "bpf/records.h"
#include "linux/container.h"

#define FORMAT_LOST (1U << 4) // PERF_FORMAT_LOST, which older headers lack.

bool has_capability(unsigned capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = { 0 };
	return syscall(SYS_capget, &header, data) == 0 &&
	       data[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

struct perf_event_attr perf_attr(uint32_t type, uint64_t config)
{
	return (struct perf_event_attr){ .size = sizeof(struct perf_event_attr),
					 .type = type,
					 .config = config,
					 .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
					 .read_format = FORMAT_LOST,
					 .disabled = 1,
					 .sample_id_all = 1,
					 .use_clockid = 1,
					 .clockid = CLOCK_MONOTONIC };
}

struct perf_event_attr perf_attr_cpu_clock(uint64_t period_ns)
{
	struct perf_event_attr attr = perf_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
	attr.sample_period = period_ns - period_ns / TIMER_DRIFT;
	attr.exclude_idle = 1;
	return attr;
}

struct perf_event_attr perf_attr_idle_clock(uint64_t period_ns)
{
	struct perf_event_attr attr = perf_attr_cpu_clock(period_ns);
	attr.exclude_idle = 0;
	attr.exclude_user = 1;
	return attr;
}

static int describe_refusal(int code, const struct perf_scope *scope, const char *what, struct error *err)
{
	long paranoid = file_read_number("/proc/sys/kernel/perf_event_paranoid", 2);
	// Debian's kernels add this level, and start at it.
	if (paranoid >= 3 && !has_capability(CAP_SYS_ADMIN)) {
		error_say(err, ERROR_MACHINE, code,
			  "no permission for %s: with kernel.perf_event_paranoid at %ld, that takes CAP_SYS_ADMIN",
			  what, paranoid);
		error_advise(err, "Run with sudo, or set kernel.perf_event_paranoid to 2 and grant CAP_PERFMON.");
		return code;
	}
	if (has_capability(CAP_PERFMON) || has_capability(CAP_SYS_ADMIN)) {
		error_say(err, ERROR_MACHINE, code, "the kernel refused %s despite the privileges: %s", what,
			  strerror(-code));
		error_advise(err,
			     "A seccomp profile, security module or user namespace forbids perf_event_open. Record "
			     "from the host, or from a privileged container.");
		return code;
	}
	error_say(err, ERROR_MACHINE, code, "no permission for %s%s: %s, and kernel.perf_event_paranoid is %ld", what,
		  scope->tid_count ? "" : " on the whole machine",
		  geteuid() ? "this user is not root" : "this process lacks CAP_PERFMON", paranoid);
	error_advise(err, scope->tid_count ? "Run with sudo or with CAP_PERFMON, or, for a process of your own, set "
					     "kernel.perf_event_paranoid to 2 or less."
					   : "Run with sudo or with CAP_PERFMON, or record a process of your own with "
					     "--pid or -- COMMAND.");
	return code;
}

static int describe_open_error(int code, const struct perf_scope *scope, const char *what, struct error *err)
{
	if ((code == -EACCES || code == -EPERM || code == -ENOSYS) &&
	    container_explain_refusal(NEEDS_PERF | (scope->user_only ? 0 : NEEDS_PERFMON), what, err))
		return code;
	if (code == -EACCES || code == -EPERM)
		return describe_refusal(code, scope, what, err);
	error_say(err, ERROR_MACHINE, code, "cannot open %s: %s", what, strerror(-code));
	error_blame_open_files(err, code);
	if (code == -ENOSYS)
		error_advise(err, "The kernel needs CONFIG_PERF_EVENTS, and a sandbox must allow perf_event_open.");
	return code;
}

static int open_one(struct perf_event_attr *attr, pid_t tid, unsigned cpu)
{
	int fd = syscall(SYS_perf_event_open, attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	if (fd < 0 && errno == EINVAL && attr->read_format) {
		attr->read_format = 0;
		fd = syscall(SYS_perf_event_open, attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	}
	return fd < 0 ? -errno : fd;
}

int perf_fds_open(struct perf_fds *fds, const struct perf_event_attr *attr, const struct perf_scope *scope,
		  const char *what, struct error *err)
{
	struct perf_event_attr scoped = *attr;
	scoped.inherit = scope->tid_count > 0;
	scoped.exclude_kernel |= scope->user_only;
	scoped.exclude_callchain_kernel |= scope->user_only; // Newer kernels check this flag separately.
	for (size_t c = 0; c < scope->cpus->count; c++) {
		for (size_t t = 0; t < MAX(scope->tid_count, 1); t++) {
			unsigned cpu = scope->cpus->items[c];
			int fd = open_one(&scoped, scope->tid_count ? scope->tids[t] : -1, cpu);
			if (fd >= 0)
				*ARRAY_PUSH(fds->items, fds->count, fds->capacity) =
					(struct perf_fd){ fd, cpu, scope->tid_count > 0 };
			else if (fd != -ENODEV && fd != -ESRCH)
				return describe_open_error(fd, scope, what, err);
		}
	}
	return 0;
}

int perf_fds_restore(struct perf_fds *fds, const struct perf_event_attr *attr, const struct perf_scope *scope,
		     const char *what, struct perf_fds *ret_opened, struct error *err)
{
	*ret_opened = (struct perf_fds){ 0 };
	size_t old = 0, end = fds->count;
	while (old < end && fds->items[old].cpu != scope->cpus->items[0])
		old++;
	if (old < end && fds->items[old].is_per_thread)
		return 0;
	int rc = perf_fds_open(fds, attr, scope, what, err);
	if (rc < 0 || fds->count == end)
		return rc;
	if (old < end) {
		fds->replaced_lost += perf_fds_read_lost(&(struct perf_fds){ .items = &fds->items[old], .count = 1 });
		CLEANUP(closep) int fd = fds->items[--fds->count].fd;
		if (dup3(fd, fds->items[old].fd, O_CLOEXEC) < 0)
			return error_set(err, -errno, "cannot open %s again", what);
	}
	*ret_opened = (struct perf_fds){ .items = &fds->items[old], .count = old < end ? 1 : fds->count - end };
	return 0;
}

void perf_fds_enable(const struct perf_fds *fds, bool enabled)
{
	for (size_t i = 0; i < fds->count; i++)
		ioctl(fds->items[i].fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

uint64_t perf_fds_read_lost(const struct perf_fds *fds)
{
	uint64_t total = fds->replaced_lost, count_and_lost[2];
	for (size_t i = 0; i < fds->count; i++)
		if (read(fds->items[i].fd, count_and_lost, sizeof(count_and_lost)) == sizeof(count_and_lost))
			total += count_and_lost[1];
	return total;
}

bool perf_fds_have_programs(const struct perf_fds *fds)
{
	struct perf_event_query_bpf query = { 0 };
	return fds->count && ioctl(fds->items[0].fd, PERF_EVENT_IOC_QUERY_BPF, &query) == 0 && query.prog_cnt;
}

bool perf_fd_counts_lost(int fd)
{
	uint64_t count_and_lost[2];
	return read(fd, count_and_lost, sizeof(count_and_lost)) == sizeof(count_and_lost);
}

void perf_fds_close(struct perf_fds *fds)
{
	for (size_t i = 0; i < fds->count; i++)
		close(fds->items[i].fd);
	free(fds->items);
	*fds = (struct perf_fds){ 0 };
}

static int compare_fds(const void *left, const void *right)
{
	return ((const struct perf_fd *)left)->fd - ((const struct perf_fd *)right)->fd;
}

static void close_between(unsigned first, unsigned end)
{
	// Linux before 5.9 lacks close_range.
	if (first < end && syscall(SYS_close_range, first, end - 1, 0) < 0)
		for (unsigned fd = first; fd < end; fd++)
			close(fd);
}

// Runs in the child. It waits until the parent has closed its copies, closes every other descriptor, and exits. The
// kernel frees an exiting process's memory before it closes its descriptors, so the slow close holds no memory.
static _Noreturn void close_after_parent(const struct perf_fds *sorted, int closed_fd, int parent_end)
{
	prctl(PR_SET_NAME, "rec-trace close");
	close(parent_end);
	char nothing;
	while (read(closed_fd, &nothing, 1) < 0 && errno == EINTR)
		continue;
	unsigned next = 0;
	for (size_t i = 0; i < sorted->count; next = sorted->items[i++].fd + 1)
		close_between(next, sorted->items[i].fd);
	close_between(next, sysconf(_SC_OPEN_MAX));
	_exit(chdir("/") < 0);
}

void perf_fds_close_in_background(struct perf_fds *fds)
{
	int ends[2] = { -1, -1 };
	if (fds->count && pipe2(ends, O_CLOEXEC) == 0) {
		qsort(fds->items, fds->count, sizeof(*fds->items), compare_fds);
		if (fork() == 0)
			close_after_parent(fds, ends[0], ends[1]);
	}
	perf_fds_close(fds);
	closep(&ends[0]);
	closep(&ends[1]);
}
