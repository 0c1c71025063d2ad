#include "record/probe/machine.h"

#include <sys/epoll.h>
#include <tracefs.h>

#include "dotnet/user_events.h"
#include "linux/bpf_calls.h"
#include "linux/bpf_native.h"
#include "linux/breakpoints.h"
#include "linux/clock.h"
#include "linux/container.h"
#include "linux/container_names.h"
#include "linux/perf_rings.h"
#include "linux/pods.h"
#include "linux/yama.h"
#include "record/continuous/file_command.h"
#include "record/probe/reach.h"
#include "symbolize/symtab.h"

#define WANTED_RING_SIZE (4 << 20)

static int try_samples(const struct perf_scope *scope, struct error *err)
{
	struct perf_event_attr attr = perf_attr_cpu_clock(NS_PER_MS);
	struct perf_fds fds = { 0 };
	int rc = perf_fds_open(&fds, &attr, scope, "CPU samples", err);
	perf_fds_close(&fds);
	return rc;
}

static int try_machine(const struct cpu_list *cpus, struct error *err)
{
	return try_samples(&(struct perf_scope){ .cpus = cpus }, err);
}

static int try_own_process(const struct cpu_list *cpus, struct error *err)
{
	return try_samples(
		&(struct perf_scope){ .cpus = cpus, .tids = &(pid_t){ getpid() }, .tid_count = 1, .user_only = true },
		err);
}

static int try_bpf(const struct cpu_list *cpus, struct error *err)
{
	CLEANUP(closep) int wake_fd = epoll_create1(EPOLL_CLOEXEC);
	struct bpf_programs *programs = NULL;
	int rc = bpf_programs_create(
		&(struct bpf_settings){ .sampled_cpus = cpus, .period_ns = NS_PER_MS, .wake_fd = wake_fd }, &programs,
		err);
	bpf_programs_destroy(programs);
	return rc;
}

static int try_allocators(const struct cpu_list *cpus, struct error *err)
{
	CLEANUP(closep) int wake_fd = epoll_create1(EPOLL_CLOEXEC);
	struct bpf_programs *programs = NULL;
	struct bpf_native *native = NULL;
	int rc = bpf_programs_create(&(struct bpf_settings){ .wake_fd = wake_fd }, &programs, err);
	if (rc == 0)
		rc = bpf_native_create(&(struct bpf_native_settings){ programs, cpus, .table_size = 1,
								      uprobes_have_sessions(), wake_fd },
				       &native, err);
	bpf_native_destroy(native);
	bpf_programs_destroy(programs);
	return rc ?: uprobes_check_filtered_returns(err);
}

static int try_uprobe_sessions(const struct cpu_list *cpus, struct error *err)
{
	(void)cpus;
	if (uprobes_have_sessions())
		return 0;
	error_say(err, ERROR_MACHINE, -ENOTSUP, "uprobe sessions take Linux 6.13, and CAP_BPF with CAP_PERFMON");
	error_advise(err, "Without them, each return of malloc is probed too.");
	return -ENOTSUP;
}

static int try_kernel_names(const struct cpu_list *cpus, struct error *err)
{
	(void)cpus;
	struct symtab *symbols = NULL;
	int rc = symtab_create_kernel("/proc/kallsyms", &symbols, err);
	symtab_destroy(symbols);
	if (rc < 0)
		container_explain_refusal(NEEDS_KERNEL_NAMES, "the kernel's symbols", err);
	return rc;
}

static int try_tracepoints(const struct cpu_list *cpus, struct error *err)
{
	(void)cpus;
	if (tracefs_tracing_dir() && tracefs_file_exists(NULL, "events/sched/sched_switch/id"))
		return 0;
	error_say(err, ERROR_MACHINE, -ENOENT, "tracefs cannot be mounted or read");
	error_advise(err, pods_is_inside()
				  ? "Mount the node's /sys/kernel/tracing at the same path, as a hostPath volume."
				  : "Run with sudo; in a container, add -v /sys/kernel/tracing:/sys/kernel/tracing.");
	return -ENOENT;
}

static int try_user_events(const struct cpu_list *cpus, struct error *err)
{
	(void)cpus;
	return user_events_check(err) ?: user_events_check_safe(err);
}

static int try_buffers(const struct cpu_list *cpus, struct error *err)
{
	size_t allowance = perf_rings_allowance(cpus->count);
	if (allowance / 2 >= WANTED_RING_SIZE)
		return 0;
	error_say(err, ERROR_MACHINE, -ENOBUFS, "the limit on locked memory leaves %zu KB of perf rings for each CPU",
		  allowance / 1024);
	error_advise(err, "Raise it (ulimit -l), or grant CAP_IPC_LOCK.");
	container_explain_refusal(NEEDS_LOCKED_MEMORY, "so much locked memory", err);
	return -ENOBUFS;
}

static int try_calls(const struct cpu_list *cpus, struct error *err)
{
	CLEANUP(closep) int wake_fd = epoll_create1(EPOLL_CLOEXEC);
	struct bpf_programs *programs = NULL;
	struct bpf_calls *calls = NULL;
	int rc = breakpoints_check(err);
	if (rc < 0)
		container_explain_refusal(NEEDS_PERF | NEEDS_PERFMON, "hardware breakpoints", err);
	if (rc == 0 && (rc = bpf_programs_create(&(struct bpf_settings){ .wake_fd = wake_fd }, &programs, err)) == 0)
		rc = bpf_calls_create(programs, cpus, 0, wake_fd, &calls, err);
	bpf_calls_destroy(calls);
	bpf_programs_destroy(programs);
	return rc;
}

static int try_shell(const struct cpu_list *cpus, struct error *err)
{
	(void)cpus;
	return file_command_check(err);
}

static int try_container_names(const struct cpu_list *cpus, struct error *err)
{
	(void)cpus;
	return container_names_check(err);
}

static int try_pods(const struct cpu_list *cpus, struct error *err)
{
	(void)cpus;
	return pods_check(err);
}

static int try_memory(const struct cpu_list *cpus, struct error *err)
{
	(void)cpus;
	return yama_check(err);
}

void probe_machine(struct capability_check checks[CAPABILITY_COUNT])
{
	static const struct {
		const char *key, *title;
		int (*try)(const struct cpu_list *cpus, struct error *err);
	} trials[CAPABILITY_COUNT] = {
		[CAN_SAMPLE_MACHINE] = { "machine", "CPU samples of the whole machine", try_machine },
		[CAN_SAMPLE_OWN_PROCESSES] = { "ownProcesses", "CPU samples of your own processes", try_own_process },
		[CAN_SEE_HOST_PROCESSES] = { "hostProcesses", "The processes of the host and all its containers",
					     probe_host_processes },
		[CAN_REACH_OTHER_USERS] = { "otherUsers", "Names and .NET events of other users' processes",
					    probe_other_users },
		[CAN_SEE_CGROUPS] = { "cgroups", "The host's cgroup paths, for --cgroup, and its CPU quotas",
				      probe_cgroups },
		[CAN_USE_BPF] = { "bpf", "Whole stacks of any depth, through eBPF", try_bpf },
		[CAN_NAME_KERNEL_FRAMES] = { "kernelNames", "Names for kernel frames", try_kernel_names },
		[CAN_USE_TRACEPOINTS] = { "tracepoints", "Kernel tracepoints", try_tracepoints },
		[CAN_USE_USER_EVENTS] = { "userEvents", "Native frames in .NET 10's events, through user_events",
					  try_user_events },
		[CAN_PROBE_ALLOCATORS] = { "nativeLeaks", "Native leaks, through uprobes", try_allocators },
		[CAN_PROBE_RETURNS_CHEAPLY] = { "uprobeSessions", "Native leaks at less cost, through uprobe sessions",
						try_uprobe_sessions },
		[CAN_LOCK_BUFFERS] = { "buffers", "Buffers of full size", try_buffers },
		[CAN_TIME_CALLS] = { "calls", "Each call of a method, with --calls", try_calls },
		[CAN_RUN_ON_FILE] = { "onFile", "A command on each finished file, with --on-file", try_shell },
		[CAN_NAME_CONTAINERS] = { "containerNames", "Containers by name, with --container",
					  try_container_names },
		[CAN_RECORD_PODS] = { "pods", "Kubernetes pods by name, with --pod", try_pods },
		[CAN_READ_MEMORY] = { "processMemory", "Stacks from the memory of a running process", try_memory },
	};
	CLEANUP(cpu_list_free) struct cpu_list cpus = { 0 };
	for (int i = 0; i < CAPABILITY_COUNT; i++) {
		struct capability_check *check = &checks[i];
		*check = (struct capability_check){ .key = trials[i].key, .title = trials[i].title };
		check->available =
			cpu_list_read_online(&cpus, &check->why_not) == 0 && trials[i].try(&cpus, &check->why_not) == 0;
	}
}
