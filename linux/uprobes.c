#include "linux/uprobes.h"

#include <assert.h>
#include <bpf/bpf.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "base/file.h"
#include "linux/kernel_version.h"
#include "linux/proc.h"

#define PMU_TYPE_FILE "/sys/bus/event_source/devices/uprobe/type"
#define PMU_RETURN_PROBE 1
#define URETPROBE_SYSTEM_CALL 335 // Of x86-64.
#define NO_FILE "/"		  // The kernel finds fault with it only after it has checked all else.

// BPF_LINK_CREATE's arguments for several uprobes, which the headers of Linux 6.1 lack.
struct multi_link_attr {
	uint32_t program_fd, target_fd, attach_type, flags;
	uint64_t path, offsets, counter_offsets, cookies;
	uint32_t count, probe_flags, pid, padding;
};

static int link_sessions(int program_fd, pid_t pid, const char *path, const struct uprobe_place *places, size_t count)
{
	uint64_t offsets[MAX_UPROBES], cookies[MAX_UPROBES];
	for (size_t i = 0; i < count; i++) {
		offsets[i] = places[i].offset;
		cookies[i] = places[i].cookie;
	}
	struct multi_link_attr attr = { .program_fd = program_fd,
					.attach_type = UPROBE_SESSION_ATTACH_TYPE,
					.path = (uintptr_t)path,
					.offsets = (uintptr_t)offsets,
					.cookies = (uintptr_t)cookies,
					.count = count,
					.pid = pid };
	int fd = syscall(SYS_bpf, BPF_LINK_CREATE, &attr, sizeof(attr));
	return fd < 0 ? -errno : fd;
}

bool uprobes_have_sessions(void)
{
	static const struct bpf_insn code[] = { { BPF_ALU64 | BPF_MOV | BPF_K, .imm = 0 },
						{ BPF_JMP | BPF_EXIT, .imm = 0 } };
	LIBBPF_OPTS(bpf_prog_load_opts, options,
		    .expected_attach_type = (enum bpf_attach_type)UPROBE_SESSION_ATTACH_TYPE);
	CLEANUP(closep)
	int fd = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "Dual MIT/GPL", code, ARRAY_SIZE(code), &options);
	return fd >= 0 && link_sessions(fd, getpid(), NO_FILE, &(struct uprobe_place){ 0 }, 1) == -EBADF;
}

// The event is the main thread's, but the kernel runs a BPF program for all threads that share its memory.
static int open_perf_probe(pid_t pid, const char *path, uint64_t offset, bool is_return)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = file_read_number(PMU_TYPE_FILE, -1),
					.config = is_return ? PMU_RETURN_PROBE : 0,
					.uprobe_path = (uintptr_t)path,
					.probe_offset = offset };
	int fd = syscall(SYS_perf_event_open, &attr, pid, -1, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

static int link_perf_probe(int program_fd, pid_t pid, const char *path, uint64_t offset, bool is_return,
			   uint64_t cookie)
{
	CLEANUP(closep) int event_fd = open_perf_probe(pid, path, offset, is_return);
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);
	return event_fd < 0 ? event_fd : bpf_link_create(program_fd, event_fd, BPF_PERF_EVENT, &options);
}

int uprobes_check(bool as_sessions, struct error *err)
{
	if (as_sessions)
		return 0;
	if (access(PMU_TYPE_FILE, R_OK) < 0) {
		error_say(err, ERROR_MACHINE, -ENOENT, "the kernel offers no uprobes in " PMU_TYPE_FILE);
		error_advise(err, "Use a kernel built with CONFIG_UPROBE_EVENTS; in a container, mount /sys.");
		return -ENOENT;
	}
	CLEANUP(closep) int fd = open_perf_probe(getpid(), NO_FILE, 0, false);
	if (fd != -EACCES && fd != -EPERM)
		return 0;
	error_say(err, ERROR_MACHINE, fd, "before Linux 6.13, setting a uprobe takes CAP_SYS_ADMIN");
	error_advise(err, "Run with sudo.");
	return fd;
}

// How a probed function's return enters the kernel.
enum return_path {
	RETURNS_BY_TRAP,
	RETURNS_BY_FILTERED_CALL, // A system call that no container's seccomp profile knows: Linux 6.11 to 6.13.2.
	RETURNS_BY_EXEMPT_CALL,
};

static enum return_path return_path;

static void ignore_signal(int signal)
{
	(void)signal;
}

// Distributions have backported both the system call and its exemption, so a child tries it. Outside the kernel's own
// trampoline it does nothing but fail, with SIGILL.
static _Noreturn void try_return_call(bool is_known_to_exist)
{
	struct sock_filter refusal[] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
					 BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, URETPROBE_SYSTEM_CALL, 0, 1),
					 BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
					 BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW) };
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	sigaction(SIGILL, &(struct sigaction){ .sa_handler = ignore_signal }, NULL);
	if (!is_known_to_exist && syscall(URETPROBE_SYSTEM_CALL) < 0 && errno == ENOSYS)
		_exit(RETURNS_BY_TRAP);
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ ARRAY_SIZE(refusal), refusal }) < 0)
		_exit(errno == EINVAL ? RETURNS_BY_EXEMPT_CALL
				      : RETURNS_BY_FILTERED_CALL); // EINVAL: it has no filters.
	_exit(syscall(URETPROBE_SYSTEM_CALL) >= 0 || errno != ENOSYS ? RETURNS_BY_EXEMPT_CALL
								     : RETURNS_BY_FILTERED_CALL);
}

static void find_return_path(void)
{
	struct utsname kernel;
	if (uname(&kernel) < 0 || strcmp(kernel.machine, "x86_64") != 0)
		return;
	bool is_known_to_exist = has_uretprobe_system_call(kernel.release, kernel.version);
	pid_t child = fork();
	if (child == 0)
		try_return_call(is_known_to_exist);
	int status;
	if (child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && WIFEXITED(status))
		return_path = WEXITSTATUS(status);
	else if (is_known_to_exist)
		return_path = RETURNS_BY_FILTERED_CALL;
}

static enum return_path known_return_path(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, find_return_path);
	return return_path;
}

int uprobes_check_filtered_returns(struct error *err)
{
	if (known_return_path() != RETURNS_BY_FILTERED_CALL)
		return 0;
	error_say(err, ERROR_MACHINE, -ENOTSUP,
		  "on this kernel, a probe on malloc's return can kill a process that has a seccomp filter, as in a "
		  "container");
	error_advise(err, "Linux 6.12.14, 6.13.3 and later are safe, and so are those before 6.11.");
	return -ENOTSUP;
}

int uprobes_check_returns(pid_t pid, struct error *err)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	int rc = proc_read(pid, "status", &text);
	if (rc < 0)
		return error_set(err, rc, "cannot read the status of process %d", pid);
	const char *status = buffer_string(&text);
	if (strstr(status, "\nx86_Thread_features:\tshstk") && known_return_path() == RETURNS_BY_TRAP) {
		error_say(err, ERROR_MACHINE, -ENOTSUP,
			  "on this kernel, a probe on malloc's return would kill a process that has a shadow stack");
		error_advise(err, "Linux 6.11 and later are safe.");
		return -ENOTSUP;
	}
	bool is_filtered = strstr(status, "\nSeccomp:\t") && !strstr(status, "\nSeccomp:\t0");
	return is_filtered ? uprobes_check_filtered_returns(err) : 0;
}

static int keep(struct uprobes *uprobes, int fd)
{
	if (fd >= 0)
		uprobes->fds[uprobes->count++] = fd;
	return MIN(fd, 0);
}

int uprobes_attach(struct uprobes *uprobes, int program_fd, bool as_sessions, pid_t pid, int file_fd,
		   const struct uprobe_place *places, size_t count, struct error *err)
{
	assert(pid > 0 && count <= MAX_UPROBES && !uprobes->count); // Without a pid they would be in every process.
	char path[32];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file_fd);
	int rc = as_sessions ? keep(uprobes, link_sessions(program_fd, pid, path, places, count)) : 0;
	for (const struct uprobe_place *place = places; !as_sessions && rc == 0 && place < places + count; place++) {
		if (place->return_cookie) // First, so that no entry is seen without its return.
			rc = keep(uprobes,
				  link_perf_probe(program_fd, pid, path, place->offset, true, place->return_cookie));
		rc = rc ?: keep(uprobes, link_perf_probe(program_fd, pid, path, place->offset, false, place->cookie));
	}
	if (rc == 0)
		return 0;
	uprobes_detach(uprobes);
	return error_set(err, rc, "cannot set a uprobe");
}

void uprobes_detach(struct uprobes *uprobes)
{
	while (uprobes->count)
		close(uprobes->fds[--uprobes->count]);
}
