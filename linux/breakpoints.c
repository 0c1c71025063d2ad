#include "linux/breakpoints.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/map.h"
#include "linux/proc.h"

#define UNUSED_ADDRESS 0x1000
#define MAX_ATTEMPTS 8
#define MAX_LISTINGS 64

static struct perf_event_attr breakpoint_attr(uint64_t address, bool is_word)
{
	return (struct perf_event_attr){ .size = sizeof(struct perf_event_attr),
					 .type = PERF_TYPE_BREAKPOINT,
					 .sample_period = 1,
					 .sample_type = PERF_SAMPLE_ADDR,
					 .disabled = !address,
					 .inherit = 1,
					 .inherit_thread = 1,
					 .remove_on_exec = 1,
					 .exclude_kernel = 1,
					 .exclude_hv = 1,
					 .bp_type = is_word ? HW_BREAKPOINT_RW : HW_BREAKPOINT_X,
					 .bp_addr = address ?: UNUSED_ADDRESS,
					 .bp_len = sizeof(long) };
}

static int open_breakpoint(pid_t tid, uint64_t address, bool is_word)
{
	struct perf_event_attr attr = breakpoint_attr(address, is_word);
	int fd = syscall(SYS_perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

static uint64_t read_hits(int fd)
{
	uint64_t count;
	return read(fd, &count, sizeof(count)) == sizeof(count) ? count : 0;
}

static int describe_refusal(int code, struct error *err)
{
	error_say(err, ERROR_MACHINE, code, "the kernel gives no hardware breakpoint: %s", strerror(-code));
	if (code == -ENOSPC)
		error_advise(err, "A debugger or another recording with --calls has them; end that first.");
	else if (code == -EACCES || code == -EPERM)
		error_advise(err, "Run with sudo, or with CAP_PERFMON and CAP_SYS_PTRACE.");
	else if (code != -ESRCH)
		error_advise(err, "--calls needs Linux 5.15 or later, built with CONFIG_HAVE_HW_BREAKPOINT.");
	error_blame_open_files(err, code);
	return code;
}

int breakpoints_check(struct error *err)
{
#if defined(__x86_64__)
	static volatile uint64_t word;
	CLEANUP(closep) int fd = open_breakpoint(0, (uintptr_t)&word, true);
	if (fd < 0)
		return describe_refusal(fd, err);
	word = 1;
	if (read_hits(fd))
		return 0;
	error_say(err, ERROR_MACHINE, -ENOTSUP, "hardware breakpoints do not fire on this CPU");
	error_advise(err,
		     "An emulator or a hypervisor may withhold the debug registers. CPU samples work without them.");
#else
	error_say(err, ERROR_MACHINE, -ENOTSUP, "calls are recorded only on x86-64");
	error_advise(err, "CPU samples and --off-cpu show where the time goes on any CPU.");
#endif
	return -ENOTSUP;
}

void breakpoints_close(struct breakpoints *set)
{
	for (size_t i = 0; i < set->thread_count; i++)
		for (size_t j = 0; j < BREAKPOINT_COUNT; j++)
			closep(&set->fds[i][j]);
	free(set->fds);
	*set = (struct breakpoints){ 0 };
}

// Returns how many the thread got, and in *code why not more.
static unsigned add_thread(struct breakpoints *set, pid_t tid, int program_fd, int *code)
{
	int *fds = *ARRAY_PUSH(set->fds, set->thread_count, set->capacity);
	memset(fds, -1, sizeof(*set->fds));
	for (unsigned i = 0; i < BREAKPOINT_COUNT; i++) {
		*code = fds[i] = open_breakpoint(tid, 0, false);
		if (fds[i] >= 0 && ioctl(fds[i], PERF_EVENT_IOC_SET_BPF, program_fd) < 0)
			*code = -errno;
		if (*code < 0)
			return i;
	}
	*code = 0;
	return BREAKPOINT_COUNT;
}

// A thread inherits what its creator has at that moment, so the threads are listed until no new one lacks breakpoints.
// One that has no room for any has inherited all. One that has room for some would count those twice: -EAGAIN.
static int add_threads(struct breakpoints *set, pid_t pid, int program_fd)
{
	CLEANUP(map_free) struct map seen = { 0 };
	bool is_settled = false;
	for (unsigned listing = 0; !is_settled; listing++) {
		size_t count;
		CLEANUP(freep) pid_t *tids = proc_list_threads(pid, &count);
		if (!count || listing == MAX_LISTINGS)
			return count ? -EAGAIN : -ESRCH;
		is_settled = true;
		for (size_t i = 0; i < count; i++) {
			if (map_put(&seen, tids[i], set))
				continue;
			int code;
			unsigned added = add_thread(set, tids[i], program_fd, &code);
			if (code == -ENOSPC && listing && added)
				return -EAGAIN;
			if (code < 0 && code != -ESRCH && (code != -ENOSPC || !listing))
				return code;
			// One that has ended may have started another first.
			is_settled &= code == -ENOSPC;
		}
	}
	return 0;
}

int breakpoints_open(struct breakpoints *set, pid_t pid, int program_fd, struct error *err)
{
	int rc = -EAGAIN;
	for (unsigned attempt = 0; rc == -EAGAIN && attempt < MAX_ATTEMPTS; attempt++)
		if ((rc = add_threads(set, pid, program_fd)) < 0)
			breakpoints_close(set);
	if (rc == -EAGAIN)
		return error_say(err, ERROR_FAILED, rc, "it starts threads faster than they can be given breakpoints");
	return rc < 0 ? describe_refusal(rc, err) : 0;
}

bool breakpoints_move(const struct breakpoints *set, unsigned index, uint64_t address, bool is_word)
{
	struct perf_event_attr attr = breakpoint_attr(address, is_word);
	bool is_moved = true;
	for (size_t i = 0; i < set->thread_count; i++)
		if (set->fds[i][index] >= 0)
			is_moved &= ioctl(set->fds[i][index], PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &attr) == 0;
	return is_moved;
}

uint64_t breakpoints_count_hits(const struct breakpoints *set)
{
	uint64_t sum = 0;
	for (size_t i = 0; i < set->thread_count; i++)
		for (size_t j = 0; j < BREAKPOINT_COUNT; j++)
			sum += read_hits(set->fds[i][j]);
	return sum;
}
