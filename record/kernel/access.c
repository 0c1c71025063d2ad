#include "record/kernel/access.h"

#include <inttypes.h>

#include "base/file.h"
#include "record/kernel/perf_rings.h"
#include "record/proc/cgroup.h"
#include "record/proc/clock.h"

#define MB ((size_t)1 << 20)
#define DEFAULT_RING_SIZE (4 * MB)
#define DEFAULT_TOTAL_SIZE (256 * MB)
#define PROCESS_RING_SIZE (MB / 2)

static int choose_cpus(struct kernel_access *access, const struct cpu_list *wanted, struct error *err)
{
	int rc = cpu_list_read_online(&access->online, err);
	if (rc < 0)
		return rc;
	for (size_t i = 0; i < wanted->count; i++) {
		if (!cpu_list_has(&access->online, wanted->items[i])) {
			error_say(err, ERROR_INPUT, -ENODEV, "CPU %u is not online", wanted->items[i]);
			error_advise(err, "/sys/devices/system/cpu/online lists those that are.");
			return -ENODEV;
		}
	}
	access->scope.cpus = &access->online;
	return 0;
}

static int try_scope(const struct perf_scope *scope, struct error *err)
{
	struct perf_event_attr attr = perf_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	struct perf_scope one = *scope;
	one.cpus = &(struct cpu_list){ .items = scope->cpus->items, .count = 1 };
	struct perf_fds fds = { 0 };
	int rc = perf_fds_open(&fds, &attr, &one, "perf events", err);
	perf_fds_close(&fds);
	return rc;
}

// From the most to the least: the machine, the targets' threads, their user side, nothing.
static int choose_scope(struct kernel_access *access, const struct record_settings *settings,
			const struct targets *targets, struct notes *notes, struct error *err)
{
	struct perf_scope *scope = &access->scope;
	int rc = try_scope(scope, err);
	if (rc < 0 && !targets->machine && (access->tids = targets_list_threads(targets, &scope->tid_count))) {
		scope->tids = access->tids;
		scope->user_only = try_scope(scope, err) < 0;
		rc = try_scope(scope, err);
	}
	access->has_perf = rc == 0;
	if (rc == 0 && scope->user_only && settings->kernel_sources)
		notes_add(notes,
			  "Time in the kernel is missing from the samples, because this user may not see it. Run with "
			  "sudo, or set kernel.perf_event_paranoid to 1.");
	if (rc == 0 || targets->machine || settings->sampler != SAMPLER_AUTO || !settings->providers.count)
		return rc;
	notes_add_error(notes, "The trace has .NET events only", err);
	return 0;
}

static void share_memory(struct kernel_access *access, const struct record_settings *settings)
{
	size_t cpus = access->online.count, buffer_mb = settings->buffer_mb;
	size_t shares = settings->kernel_sources & KERNEL_WAITS ? 3 : 2;
	size_t each = buffer_mb ? buffer_mb * MB / cpus / shares
				: MIN(DEFAULT_RING_SIZE, MAX(DEFAULT_TOTAL_SIZE / cpus / 2, MB));
	// The rings count against the recorder's own limit, and so must leave most of it to the recorder.
	access->default_total_size = MIN(DEFAULT_TOTAL_SIZE, cgroup_own_memory_limit() / 4);
	if (!buffer_mb && access->default_total_size < DEFAULT_TOTAL_SIZE)
		each = MIN(each, access->default_total_size / cpus / shares);
	size_t allowance = perf_rings_allowance(cpus);
	access->bpf_ring_size = access->wait_ring_size = each;
	access->process_ring_size = MIN(PROCESS_RING_SIZE, allowance / 8);
	access->event_ring_size = MIN(each, allowance / 4);
	access->sample_ring_size = MIN(each, allowance / 2);
}

static int load_bpf(struct kernel_access *access, const struct record_settings *settings, const struct targets *targets,
		    int wake_fd, struct error *err)
{
	struct bpf_settings bpf = {
		.sampled_cpus = settings->kernel_sources & KERNEL_CPU_SAMPLES ? access->sampled_scope.cpus : NULL,
		.period_ns = settings->period_ns,
		.ring_size = access->bpf_ring_size,
		.all_are_targets = targets->machine,
		.children_are_targets = targets->follow_children,
		.wake_fd = wake_fd,
	};
	return bpf_programs_create(&bpf, &access->bpf, err);
}

// Above this rate the kernel would throttle the timer, and the samples would no longer add up to the CPU time.
static int check_rate(uint64_t period_ns, struct error *err)
{
	long most = file_read_number("/proc/sys/kernel/perf_event_max_sample_rate", 100000);
	if (NS_PER_S / period_ns <= (uint64_t)most)
		return 0;
	error_say(err, ERROR_MACHINE, -ERANGE, "the kernel allows %ld samples a second, not %" PRIu64, most,
		  NS_PER_S / period_ns);
	error_advise(err, "Lower --frequency, or raise kernel.perf_event_max_sample_rate.");
	return -ERANGE;
}

int kernel_access_open(struct kernel_access *access, const struct record_settings *settings,
		       const struct targets *targets, int wake_fd, struct notes *notes, struct error *err)
{
	*access = (struct kernel_access){ .max_chain = file_read_number("/proc/sys/kernel/perf_event_max_stack", 127) };
	int rc;
	if ((rc = choose_cpus(access, &settings->cpus, err)) < 0 ||
	    (rc = choose_scope(access, settings, targets, notes, err)) < 0)
		return rc;
	access->sampled_scope = access->scope;
	if (settings->cpus.count)
		access->sampled_scope.cpus = &settings->cpus;
	share_memory(access, settings);

	bool samples = settings->kernel_sources & KERNEL_CPU_SAMPLES;
	if (!access->has_perf || (samples && (rc = check_rate(settings->period_ns, err)) < 0) ||
	    settings->sampler == SAMPLER_PERF)
		return rc;
	rc = load_bpf(access, settings, targets, wake_fd, err);
	if (rc == 0 || settings->sampler == SAMPLER_BPF)
		return rc;
	if (settings->kernel_sources)
		notes_add_error(notes, "The perf sampler was used, whose deep stacks are approximate or truncated",
				err);
	return 0;
}

void kernel_access_close(struct kernel_access *access)
{
	bpf_programs_destroy(access->bpf);
	cpu_list_free(&access->online);
	free(access->tids);
	*access = (struct kernel_access){ 0 };
}
