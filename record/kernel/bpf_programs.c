#include "record/kernel/bpf_programs.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/alloc.h"
#include "record/kernel/user_reads.h"
#include "recorder.skel.h"

#define MIN_RING_SIZE 65536
#define TARGETS_SIZE (PID_LIMIT / 8)

struct bpf_programs {
	struct recorder_bpf *skeleton;
	unsigned cpu_limit;
	struct perf_fds timers;
	struct bpf_ring task_ring, *rings;
	size_t ring_count;
	uint64_t *targets;
	const volatile struct cpu_counters *counters;
	uint64_t lost_samples;
};

void bpf_programs_destroy(struct bpf_programs *programs)
{
	if (!programs)
		return;
	perf_fds_close(&programs->timers);
	for (size_t i = 0; i < programs->ring_count; i++)
		bpf_ring_close(&programs->rings[i]);
	free(programs->rings);
	bpf_ring_close(&programs->task_ring);
	if (programs->targets)
		munmap(programs->targets, TARGETS_SIZE);
	if (programs->counters)
		munmap((void *)programs->counters, programs->cpu_limit * sizeof(*programs->counters));
	recorder_bpf__destroy(programs->skeleton);
	free(programs);
}

DEFINE_CLEANUP(struct bpf_programs, bpf_programs_destroy)

static int check_kernel(struct error *err)
{
	struct utsname kernel;
	if (uname(&kernel) == 0 && !user_reads_are_safe(kernel.release, kernel.version)) {
		error_say(err, ERROR_MACHINE, -ENOTSUP, "Linux %s can lock up when BPF reads a user stack",
			  kernel.release);
		error_advise(err, "Linux 6.1.36, 6.3.10 and later are safe.");
		return -ENOTSUP;
	}
	if (access("/sys/kernel/btf/vmlinux", R_OK) < 0) {
		error_say(err, ERROR_MACHINE, -ENOENT, "the kernel offers no BTF in /sys/kernel/btf/vmlinux");
		error_advise(err, "Use a kernel built with CONFIG_DEBUG_INFO_BTF, or --sampler perf.");
		return -ENOENT;
	}
	return 0;
}

static int explain(int code, const char *action, struct error *err)
{
	error_say(err, ERROR_MACHINE, code, "cannot %s: %s", action, strerror(-code));
	if (code == -EPERM || code == -EACCES)
		error_advise(err, "Run with sudo, or with CAP_BPF and CAP_PERFMON.");
	else if (code == -ENOMEM)
		error_advise(err, "Give a smaller --buffersize, or the recorder more memory.");
	else
		error_advise(err,
			     "The BPF programs need Linux 5.15 or later; LIBBPF_LOG_LEVEL=debug shows the details.");
	return code;
}

static int load(struct bpf_programs *programs, const struct bpf_settings *settings, size_t ring_size, struct error *err)
{
	struct stat pid_namespace;
	if (stat("/proc/self/ns/pid", &pid_namespace) < 0)
		return error_set(err, -errno, "cannot identify this process's PID namespace");
	if (!getenv("LIBBPF_LOG_LEVEL"))
		libbpf_set_print(NULL);
	struct recorder_bpf *skeleton = programs->skeleton = recorder_bpf__open();
	if (!skeleton)
		return explain(-errno, "open the BPF programs", err);

	skeleton->rodata->recorder_pid_namespace = pid_namespace.st_ino;
	skeleton->rodata->all_are_targets = settings->all_are_targets;
	skeleton->rodata->children_are_targets = settings->children_are_targets;
	skeleton->rodata->ring_size = ring_size;
	bpf_map__set_max_entries(skeleton->maps.scratches, programs->cpu_limit);
	bpf_map__set_max_entries(skeleton->maps.counters, programs->cpu_limit);
	bpf_map__set_max_entries(skeleton->maps.sample_rings, programs->cpu_limit);

	int rc = recorder_bpf__load(skeleton);
	if (rc < 0)
		return explain(rc, "load the BPF programs", err);
	rc = recorder_bpf__attach(skeleton);
	return rc < 0 ? explain(rc, "attach the BPF programs", err) : 0;
}

static void *map_array(const struct bpf_map *map, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);
	return memory == MAP_FAILED ? NULL : memory;
}

static int map_shared_memory(struct bpf_programs *programs, struct error *err)
{
	const struct bpf_map *task_ring = programs->skeleton->maps.task_ring;
	programs->targets = map_array(programs->skeleton->maps.targets, TARGETS_SIZE);
	programs->counters =
		map_array(programs->skeleton->maps.counters, programs->cpu_limit * sizeof(struct cpu_counters));
	if (!programs->targets || !programs->counters)
		return error_set(err, -errno, "cannot map a BPF array");
	return bpf_ring_open(&programs->task_ring, fcntl(bpf_map__fd(task_ring), F_DUPFD_CLOEXEC, 0),
			     bpf_map__max_entries(task_ring), err);
}

// One batch for all CPUs: each update of a map of maps waits for an RCU grace period.
static int add_rings(struct bpf_programs *programs, const struct bpf_settings *settings, size_t size, struct error *err)
{
	const struct cpu_list *cpus = settings->sampled_cpus;
	CLEANUP(freep) int *fds = xcalloc(cpus->count, sizeof(*fds));
	programs->rings = xcalloc(cpus->count, sizeof(*programs->rings));
	for (size_t i = 0; i < cpus->count; i++) {
		fds[i] = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "samples", 0, 0, size, NULL);
		if (fds[i] < 0)
			return explain(-errno, "create a BPF ring", err);
		int rc = bpf_ring_open(&programs->rings[programs->ring_count++], fds[i], size, err);
		if (rc < 0)
			return rc;
		epoll_ctl(settings->wake_fd, EPOLL_CTL_ADD, fds[i],
			  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
	}
	int map_fd = bpf_map__fd(programs->skeleton->maps.sample_rings);
	__u32 count = cpus->count;
	if (bpf_map_update_batch(map_fd, cpus->items, fds, &count, NULL) == 0)
		return 0;
	for (size_t i = 0; i < cpus->count; i++) // Before Linux 5.19.
		if (bpf_map_update_elem(map_fd, &cpus->items[i], &fds[i], BPF_ANY) < 0)
			return explain(-errno, "install a BPF ring", err);
	return 0;
}

// cpu-clock is a timer, so the program never runs in an NMI.
static int add_timers(struct bpf_programs *programs, const struct bpf_settings *settings, struct error *err)
{
	struct perf_event_attr attr = perf_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
	attr.sample_period = settings->period_ns;
	attr.exclude_idle = 1;
	int rc = perf_fds_open(&programs->timers, &attr, &(struct perf_scope){ .cpus = settings->sampled_cpus },
			       "CPU samples", err);
	int program_fd = bpf_program__fd(programs->skeleton->progs.sample_cpu);
	for (size_t i = 0; rc == 0 && i < programs->timers.count; i++)
		if (ioctl(programs->timers.items[i].fd, PERF_EVENT_IOC_SET_BPF, program_fd) < 0)
			rc = explain(-errno, "attach the BPF sampler", err);
	return rc;
}

int bpf_programs_create(const struct bpf_settings *settings, struct bpf_programs **ret, struct error *err)
{
	CLEANUP(bpf_programs_destroyp) struct bpf_programs *programs = xcalloc(1, sizeof(*programs));
	programs->cpu_limit = cpu_number_limit();
	size_t ring_size = MIN_RING_SIZE;
	while (ring_size <= settings->ring_size / 2)
		ring_size *= 2;

	int rc;
	if ((rc = check_kernel(err)) < 0 || (rc = load(programs, settings, ring_size, err)) < 0 ||
	    (rc = map_shared_memory(programs, err)) < 0)
		return rc;
	if (settings->sampled_cpus && ((rc = add_rings(programs, settings, ring_size, err)) < 0 ||
				       (rc = add_timers(programs, settings, err)) < 0))
		return rc;
	*ret = TAKE(programs);
	return 0;
}

void bpf_programs_enable(struct bpf_programs *programs, bool enabled)
{
	perf_fds_enable(&programs->timers, enabled);
}

void bpf_programs_set_target(struct bpf_programs *programs, pid_t pid, bool wanted)
{
	if (pid <= 0 || pid >= PID_LIMIT)
		return;
	uint64_t *word = &programs->targets[pid / 64], bit = UINT64_C(1) << pid % 64;
	if (wanted)
		__atomic_fetch_or(word, bit, __ATOMIC_RELAXED);
	else
		__atomic_fetch_and(word, ~bit, __ATOMIC_RELAXED);
}

uint64_t bpf_programs_drain(struct bpf_programs *programs, uint64_t until_ns, bpf_record_handler *handler,
			    void *context)
{
	bpf_ring_drain(&programs->task_ring, until_ns, handler, context);
	for (size_t i = 0; i < programs->ring_count; i++)
		bpf_ring_drain(&programs->rings[i], until_ns, handler, context);

	uint64_t before = programs->lost_samples;
	programs->lost_samples = 0;
	for (unsigned cpu = 0; cpu < programs->cpu_limit; cpu++)
		programs->lost_samples += programs->counters[cpu].lost_samples;
	return programs->lost_samples - before;
}

void capture_from_record(const struct capture_record *record, struct capture *ret)
{
	_Static_assert(sizeof(record->registers) == sizeof(ret->registers), "both are in DWARF's order");
	const uint64_t *kernel_frames = (const uint64_t *)(record + 1);
	*ret = (struct capture){ .kernel_frames = kernel_frames,
				 .kernel_frame_count = record->kernel_frame_count,
				 .has_registers = record->flags & CAPTURE_USER,
				 .ip = record->ip,
				 .code = record->flags & CAPTURE_CODE ? record->code : NULL,
				 .code_size = record->flags & CAPTURE_CODE ? sizeof(record->code) : 0,
				 .stack = kernel_frames + record->kernel_frame_count,
				 .stack_size = record->stack_size,
				 .stack_complete = record->flags & CAPTURE_COMPLETE };
	memcpy(ret->registers, record->registers, sizeof(ret->registers));
}
