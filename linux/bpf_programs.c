#include "linux/bpf_programs.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/alloc.h"
#include "linux/bpf_captures.h"
#include "linux/bpf_types.h"
#include "linux/kernel_version.h"
#include "recorder.skel.h"

#define TARGETS_SIZE (PID_LIMIT / TARGETS_PER_WORD * sizeof(uint64_t))

struct bpf_programs {
	struct recorder_bpf *skeleton;
	const struct cpu_list *sampled_cpus;
	uint64_t period_ns;
	struct perf_fds timers, idle_timers;
	uint64_t *idle_throttle_counts; // For each idle timer, when it was last restarted.
	uint64_t lost_task_records;
	struct bpf_ring task_ring;
	struct bpf_captures samples;
	uint64_t *targets;
};

void bpf_programs_destroy(struct bpf_programs *programs)
{
	if (!programs)
		return;
	perf_fds_close(&programs->timers);
	perf_fds_close(&programs->idle_timers);
	free(programs->idle_throttle_counts);
	bpf_captures_close(&programs->samples);
	bpf_ring_close(&programs->task_ring);
	if (programs->targets)
		munmap(programs->targets, TARGETS_SIZE);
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
	if (access(KERNEL_BTF_PATH, R_OK) < 0) {
		error_say(err, ERROR_MACHINE, -ENOENT, "the kernel offers no BTF in /sys/kernel/btf/vmlinux");
		error_advise(err, "Use a kernel built with CONFIG_DEBUG_INFO_BTF, or --sampler perf.");
		return -ENOENT;
	}
	return 0;
}

static int describe_load_error(int code, struct error *err)
{
	struct utsname kernel;
	if (uname(&kernel) < 0 || has_bpf_task_registers(kernel.release, kernel.version))
		return bpf_describe_error(code, "load the BPF programs", err);
	error_say(err, ERROR_MACHINE, code, "the BPF programs need Linux 5.15, and this is %s", kernel.release);
	error_advise(err, "Use a later kernel.");
	return code;
}

static int load(struct bpf_programs *programs, const struct bpf_settings *settings, struct error *err)
{
	struct stat pid_namespace;
	if (stat("/proc/self/ns/pid", &pid_namespace) < 0)
		return error_set(err, -errno, "cannot identify this process's PID namespace");
	if (!getenv("LIBBPF_LOG_LEVEL"))
		libbpf_set_print(NULL);
	CLEANUP(bpf_types_close) struct bpf_types types = { .fd = -1 };
	struct recorder_bpf *skeleton = programs->skeleton = recorder_bpf__open_opts(bpf_types_open(&types));
	if (!skeleton)
		return bpf_describe_error(-errno, "open the BPF programs", err);

	skeleton->rodata->recorder_pid_namespace = pid_namespace.st_ino;
	skeleton->rodata->all_are_targets = settings->all_are_targets;
	size_t ring_count = settings->sampled_cpus ? settings->sampled_cpus->count : 0;
	skeleton->rodata->ring_size =
		bpf_captures_prepare(&programs->samples, skeleton->obj, ring_count, settings->ring_size);
	bpf_program__set_autoload(skeleton->progs.sample_cpu, settings->sampled_cpus);
	bpf_program__set_autoload(skeleton->progs.sample_idle, settings->sampled_cpus && settings->samples_idle);
	bpf_program__set_autoload(skeleton->progs.list_threads, settings->reads_contexts);
	skeleton->rodata->reads_activities = settings->reads_contexts;
	if (!settings->reads_contexts)
		bpf_map__set_max_entries(skeleton->maps.context_layouts, 1);
	skeleton->rodata->timer_period_ns = perf_attr_cpu_clock(settings->period_ns).sample_period;

	int rc = bpf_types_fill(&types, skeleton->obj) ?: recorder_bpf__load(skeleton);
	if (rc < 0)
		return describe_load_error(rc, err);
	rc = recorder_bpf__attach(skeleton);
	return rc < 0 ? bpf_describe_error(rc, "attach the BPF programs", err) : 0;
}

// Opens a timer that runs the program, in place of the CPU's earlier one.
static int open_timer(struct perf_fds *timers, struct perf_event_attr attr, unsigned cpu,
		      const struct bpf_program *program, bool enabled, struct error *err)
{
	struct perf_scope scope = { .cpus = &(struct cpu_list){ .items = &cpu, .count = 1 } };
	struct perf_fds opened;
	int rc = perf_fds_restore(timers, &attr, &scope, "CPU samples", &opened, err);
	if (rc < 0 || !opened.count)
		return rc;
	if (ioctl(opened.items[0].fd, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(program)) < 0)
		return bpf_describe_error(-errno, "attach the BPF sampler", err);
	if (enabled)
		perf_fds_enable(&opened, true);
	return 0;
}

static int open_timers(struct bpf_programs *programs, unsigned cpu, bool enabled, struct error *err)
{
	const struct recorder_bpf *skeleton = programs->skeleton;
	int rc = open_timer(&programs->timers, perf_attr_cpu_clock(programs->period_ns), cpu,
			    skeleton->progs.sample_cpu, enabled, err);
	if (rc < 0 || !bpf_program__autoload(skeleton->progs.sample_idle))
		return rc;
	return open_timer(&programs->idle_timers, perf_attr_idle_clock(programs->period_ns), cpu,
			  skeleton->progs.sample_idle, enabled, err);
}

static int add_timers(struct bpf_programs *programs, const struct bpf_settings *settings, struct error *err)
{
	programs->sampled_cpus = settings->sampled_cpus;
	programs->period_ns = settings->period_ns;
	programs->idle_throttle_counts = xcalloc(programs->samples.cpu_limit, sizeof(uint64_t));
	int rc = 0;
	for (size_t i = 0; rc == 0 && i < settings->sampled_cpus->count; i++)
		rc = open_timers(programs, settings->sampled_cpus->items[i], false, err);
	return rc;
}

int bpf_programs_restore_cpu(struct bpf_programs *programs, unsigned cpu, struct error *err)
{
	if (!programs->sampled_cpus || !cpu_list_has(programs->sampled_cpus, cpu))
		return 0;
	return bpf_captures_add_cpu(&programs->samples, cpu, err) ?: open_timers(programs, cpu, true, err);
}

int bpf_programs_create(const struct bpf_settings *settings, struct bpf_programs **ret, struct error *err)
{
	CLEANUP(bpf_programs_destroyp) struct bpf_programs *programs = xcalloc(1, sizeof(*programs));
	int rc;
	if ((rc = check_kernel(err)) < 0 || (rc = load(programs, settings, err)) < 0)
		return rc;
	programs->targets = bpf_map_memory(programs->skeleton->maps.targets, TARGETS_SIZE);
	if (!programs->targets)
		return error_set(err, -errno, "cannot map a BPF array");
	const struct bpf_map *task_ring = programs->skeleton->maps.task_ring;
	rc = bpf_ring_open(&programs->task_ring, fcntl(bpf_map__fd(task_ring), F_DUPFD_CLOEXEC, 0),
			   bpf_map__max_entries(task_ring), err);
	if (rc < 0)
		return rc;
	epoll_ctl(settings->wake_fd, EPOLL_CTL_ADD, programs->task_ring.fd,
		  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
	if (settings->sampled_cpus &&
	    ((rc = bpf_captures_open(&programs->samples, settings->sampled_cpus, settings->wake_fd, err)) < 0 ||
	     (rc = add_timers(programs, settings, err)) < 0))
		return rc;
	*ret = TAKE(programs);
	return 0;
}

void bpf_programs_enable(struct bpf_programs *programs, bool enabled)
{
	perf_fds_enable(&programs->timers, enabled);
	perf_fds_enable(&programs->idle_timers, enabled);
}

uint32_t bpf_programs_count_process_changes(const struct bpf_programs *programs)
{
	return __atomic_load_n(&programs->skeleton->bss->process_change_count, __ATOMIC_SEQ_CST);
}

void bpf_programs_count_all_starts(struct bpf_programs *programs, bool is_on)
{
	__atomic_store_n(&programs->skeleton->bss->counts_all_starts, is_on, __ATOMIC_SEQ_CST);
}

bool bpf_programs_wake_on_process_change(struct bpf_programs *programs, uint32_t known_count)
{
	__atomic_store_n(&programs->skeleton->bss->wake_on_process_change, true, __ATOMIC_SEQ_CST);
	return bpf_programs_count_process_changes(programs) == known_count;
}

void bpf_programs_set_thread_data_size(struct bpf_programs *programs, uint64_t program_key, uint16_t size)
{
	__u64 *entry = &programs->skeleton->bss->thread_data_sizes[THREAD_DATA_SLOT(program_key)];
	if (*entry != program_key + size) // A store would take the line from every CPU's cache.
		__atomic_store_n(entry, program_key + size, __ATOMIC_RELAXED);
}

void bpf_programs_add_target(struct bpf_programs *programs, pid_t pid, bool with_children)
{
	uint64_t bits = TARGET_ITSELF | (with_children ? TARGET_CHILDREN : 0);
	if (pid > 0 && pid < PID_LIMIT)
		__atomic_fetch_or(&programs->targets[pid / TARGETS_PER_WORD], bits << TARGET_SHIFT(pid),
				  __ATOMIC_RELAXED);
}

size_t bpf_programs_list_threads(struct bpf_programs *programs, pid_t pid, struct managed_thread *threads,
				 size_t max_count)
{
	programs->skeleton->bss->listed_pid = pid;
	CLEANUP(closep) int fd = bpf_iter_create(bpf_link__fd(programs->skeleton->links.list_threads));
	size_t size = 0, room = max_count * sizeof(*threads);
	for (ssize_t got; fd >= 0 && size < room && (got = read(fd, (char *)threads + size, room - size));) {
		if (got < 0 && errno != EAGAIN && errno != EINTR)
			break;
		size += MAX(got, 0);
	}
	return size / sizeof(*threads);
}

bool bpf_programs_set_layout(struct bpf_programs *programs, pid_t pid, const struct context_layout *layout)
{
	return bpf_map_update_elem(bpf_map__fd(programs->skeleton->maps.context_layouts), &pid, layout, BPF_ANY) == 0;
}

static void restart_idle_timers(struct bpf_programs *programs)
{
	uint64_t period_ns = programs->skeleton->rodata->timer_period_ns;
	for (size_t i = 0; i < programs->idle_timers.count; i++) {
		const struct perf_fd *timer = &programs->idle_timers.items[i];
		uint64_t count = programs->samples.counters[timer->cpu].idle_throttle_count;
		if (count != programs->idle_throttle_counts[i])
			ioctl(timer->fd, PERF_EVENT_IOC_PERIOD, &period_ns);
		programs->idle_throttle_counts[i] = count;
	}
}

struct bpf_losses bpf_programs_drain(struct bpf_programs *programs, uint64_t until_ns, bpf_record_handler *handler,
				     void *context)
{
	restart_idle_timers(programs);
	bpf_ring_drain(&programs->task_ring, until_ns, handler, context);
	uint64_t before = programs->lost_task_records;
	programs->lost_task_records = __atomic_load_n(&programs->skeleton->bss->lost_task_records, __ATOMIC_RELAXED);
	return (struct bpf_losses){ .samples = bpf_captures_drain(&programs->samples, until_ns, handler, context),
				    .task_records = programs->lost_task_records - before };
}

struct timer_losses bpf_programs_timer_losses(const struct bpf_programs *programs)
{
	return programs->skeleton->bss->timer_losses;
}

uint64_t bpf_programs_count_skipped(const struct bpf_programs *programs)
{
	return bpf_count_skipped_runs(programs->skeleton->progs.task_created) +
	       bpf_count_skipped_runs(programs->skeleton->progs.task_exiting);
}

void bpf_programs_share_targets(const struct bpf_programs *programs, struct bpf_targets *ret)
{
	const struct recorder_bpf *skeleton = programs->skeleton;
	*ret = (struct bpf_targets){ .map_fd = bpf_map__fd(skeleton->maps.targets),
				     .layouts_fd = bpf_map__fd(skeleton->maps.context_layouts),
				     .pid_namespace = skeleton->rodata->recorder_pid_namespace,
				     .all = skeleton->rodata->all_are_targets };
}
