#include "record/sources/kernel_access.h"

#include "base/file.h"
#include "base/open_files.h"
#include "bpf/records.h"
#include "linux/bpf_calls.h"
#include "linux/bpf_io.h"
#include "linux/bpf_native.h"
#include "linux/clock.h"
#include "linux/perf_rings.h"
#include "linux/ring_budget.h"
#include "linux/sample_rate.h"

#define MB ((size_t)1 << 20)
#define DEFAULT_RING_SIZE (4 * MB)
#define DEFAULT_TOTAL_SIZE (256 * MB)
#define PROCESS_RING_SIZE (MB / 2)
#define SMALL_RING_SIZE MB // It takes copies of 128 KB.
#define BPF_FIXED_SIZE (2 * MB)
#define MAX_RING_SIZE (1024 * MB)
// Every kernel event takes its whole stack window, and they come in bursts.
#define BURST_FACTOR 8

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
	cpu_watch_init(&access->cpu_watch, &access->online);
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

// Takes the widest scope that is allowed: the whole machine, the targets' threads, only their user code, or none.
static int choose_scope(struct kernel_access *access, const struct record_settings *settings,
			const struct targets *targets, struct gaps *gaps, struct error *err)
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
		gaps_add(gaps, &(struct gap){ .kind = GAP_KERNEL_TIME_HIDDEN });
	if (rc == 0 || targets->machine || settings->sampler != SAMPLER_AUTO || !settings->providers.count)
		return rc;
	gaps_add_error(gaps, GAP_PERF_UNAVAILABLE, rc, err);
	return 0;
}

// Sets the size of each kind of ring, and returns the size of all rings together.
static size_t share_memory(struct kernel_access *access, const struct record_settings *settings, size_t total,
			   bool with_bpf)
{
	size_t cpus = access->online.count, asked = settings->buffer_mb * MB / cpus;
	size_t each = MIN(asked, MAX_RING_SIZE) ?: MIN(DEFAULT_RING_SIZE, MAX(DEFAULT_TOTAL_SIZE / cpus / 2, MB));
	size_t allowance = perf_rings_allowance(cpus + cpu_spare_count());
	size_t events =
		asked || allowance != SIZE_MAX ? each : MAX(each, MIN(each * BURST_FACTOR, DEFAULT_TOTAL_SIZE / cpus));
	unsigned sources = settings->kernel_sources;
	struct ring_budget budget = {
		.fixed_size = with_bpf ? TASK_RING_SIZE : 0,
		.shares = {
			[RING_KERNEL_EVENTS] = { settings_want_kernel_events(settings) ? cpus : 0, events },
			[RING_USER_EVENTS] = { access->wants_user_events ? cpus : 0, each },
			[RING_IO] = { with_bpf && sources & KERNEL_FILE_IO ? cpus : 0, asked ? each : each / 2 },
			[RING_NATIVE_BLOCKS] = { with_bpf && sources & KERNEL_NATIVE_BLOCKS ? cpus : 0, MAX(each, events / 2) },
			[RING_CALLS] = { with_bpf && settings->calls ? cpus : 0, events },
			// Without BPF, each wait takes a whole window of the stack.
			[RING_WAITS] = { sources & KERNEL_WAITS ? cpus : 0, with_bpf ? each : 2 * each },
			[RING_SAMPLES] = { sources & KERNEL_CPU_SAMPLES ? access->sampled_scope.cpus->count : 0, each },
			[RING_PROCESSES] = { cpus, PROCESS_RING_SIZE },
		},
	};
	size_t sum = ring_budget_fit(&budget, total);

	access->bpf_ring_size = budget.shares[RING_SAMPLES].size;
	access->bpf_wait_ring_size = budget.shares[RING_WAITS].size;
	access->io_ring_size = budget.shares[RING_IO].size;
	access->native_ring_size = budget.shares[RING_NATIVE_BLOCKS].size;
	access->call_ring_size = budget.shares[RING_CALLS].size;
	// perf rings also count against the limit on locked memory.
	access->perf_wait_rings_size = MIN(budget.shares[RING_WAITS].size, allowance / 8);
	access->process_ring_size = MIN(budget.shares[RING_PROCESSES].size, allowance / 8);
	access->event_ring_size = MIN(budget.shares[RING_KERNEL_EVENTS].size, allowance / 4);
	access->user_event_ring_size = MIN(budget.shares[RING_USER_EVENTS].size, allowance / 4);
	access->sample_ring_size = MIN(budget.shares[RING_SAMPLES].size, allowance / 2);
	return sum;
}

struct ring_memory {
	size_t sum;
	bool is_cut; // The memory limit made them smaller than --buffersize, or too small for deep stacks.
};

static int size_rings(struct kernel_access *access, const struct record_settings *settings,
		      const struct memory_watch *memory, bool with_bpf, struct ring_memory *ret, struct error *err)
{
	size_t asked = settings->buffer_mb * MB, largest = memory_watch_largest_kernel_share(memory);
	size_t unlimited = share_memory(access, settings, asked ?: SIZE_MAX, with_bpf);
	// On many CPUs, the rings take more than their usual share rather than cut stacks short.
	size_t wanted = asked ?: unlimited / MAX(access->bpf_ring_size / SMALL_RING_SIZE, 1);
	size_t total = MIN(asked ?: MAX(wanted, memory_watch_usual_kernel_share(memory)), largest);
	size_t sum = share_memory(access, settings, total, with_bpf);
	*ret = (struct ring_memory){ sum, sum < unlimited && total < wanted };
	if (sum <= largest)
		return 0;
	error_say(err, ERROR_MACHINE, -ENOMEM,
		  "the kernel's buffers for these events need %zu MB on %zu CPUs, and the cgroup's memory "
		  "limit leaves them %zu MB",
		  sum / MB + 1, access->online.count, largest / MB);
	error_advise(err, "Raise the limit, or record fewer kinds of event.");
	return -ENOMEM;
}

// The scratch of each BPF ring, and the maps and programs that every recording has.
static size_t bpf_maps_size(const struct kernel_access *access, const struct record_settings *settings)
{
	size_t size = BPF_FIXED_SIZE, spares = cpu_spare_count(), cpus = access->online.count + spares;
	if (settings->kernel_sources & KERNEL_CPU_SAMPLES)
		size += (access->sampled_scope.cpus->count + spares) * CAPTURE_STACK_LIMIT(access->bpf_ring_size);
	if (settings->kernel_sources & KERNEL_WAITS)
		size += cpus * CAPTURE_STACK_LIMIT(access->bpf_wait_ring_size);
	if (settings->kernel_sources & KERNEL_FILE_IO)
		size += BPF_IO_MAPS_SIZE + cpus * CAPTURE_STACK_LIMIT(access->io_ring_size);
	if (settings->kernel_sources & KERNEL_NATIVE_BLOCKS)
		size += BPF_NATIVE_MAPS_SIZE +
			(cpus + NATIVE_SPARE_SCRATCHES) * CAPTURE_STACK_LIMIT(access->native_ring_size);
	if (settings->calls)
		size += BPF_CALLS_MAPS_SIZE + cpus * CAPTURE_STACK_LIMIT(access->call_ring_size);
	return size;
}

// The BPF programs take many descriptors. Unless they are demanded, they give way to the other sources.
static int open_bpf(struct kernel_access *access, const struct bpf_settings *bpf,
		    const struct record_settings *settings, struct error *err)
{
	int rc = bpf_programs_create(bpf, &access->bpf, err);
	// Roughly what the later sources open: the process records always, and the others if they are wanted.
	bool has_waits = settings->kernel_sources & KERNEL_WAITS;
	unsigned for_each_cpu =
		2 + 6 * has_waits + 4 * (settings_want_kernel_events(settings) + access->wants_user_events);
	unsigned later_count = 2 + 12 * has_waits + for_each_cpu * access->online.count;
	if (settings->kernel_sources & KERNEL_FILE_IO)
		later_count += 18 + access->online.count;
	if (rc < 0 || settings->sampler == SAMPLER_BPF || open_files_have_room(WORKING_OPEN_FILES + later_count))
		return rc;
	bpf_programs_destroy(TAKE(access->bpf));
	return error_set(err, -EMFILE, "cannot keep the BPF programs");
}

static int choose_period(struct kernel_access *access, uint64_t wanted_ns, struct gaps *gaps, struct error *err)
{
	struct sample_rate_limit limit = sample_rate_limit_read();
	int rc = sample_rate_choose(limit, wanted_ns, &access->period_ns, err);
	if (rc == 0 && access->period_ns != wanted_ns)
		gaps_add(gaps, &(struct gap){ .kind = GAP_SAMPLE_RATE_LOWERED,
					      .count = NS_PER_S / access->period_ns,
					      .total = limit.per_second });
	return rc;
}

int kernel_access_open(struct kernel_access *access, const struct record_settings *settings,
		       const struct targets *targets, bool wants_user_events, int wake_fd, struct memory_watch *memory,
		       struct gaps *gaps, struct error *err)
{
	*access = (struct kernel_access){ .wants_user_events = wants_user_events,
					  .period_ns = settings->period_ns,
					  .max_chain = file_read_number("/proc/sys/kernel/perf_event_max_stack", 127) };
	int rc;
	if ((rc = choose_cpus(access, &settings->cpus, err)) < 0 ||
	    (rc = choose_scope(access, settings, targets, gaps, err)) < 0)
		return rc;
	access->samples_idle = targets->machine && proc_is_in_first_namespace();
	access->sampled_scope = access->scope;
	if (settings->cpus.count)
		access->sampled_scope.cpus = &settings->cpus;
	if (!access->has_perf || (settings->kernel_sources & KERNEL_CPU_SAMPLES &&
				  (rc = choose_period(access, settings->period_ns, gaps, err)) < 0))
		return rc;

	bool wants_bpf = settings->sampler != SAMPLER_PERF;
	struct ring_memory rings;
	if ((rc = size_rings(access, settings, memory, wants_bpf, &rings, err)) < 0)
		return rc;
	struct bpf_settings bpf = {
		.sampled_cpus = settings->kernel_sources & KERNEL_CPU_SAMPLES ? access->sampled_scope.cpus : NULL,
		.period_ns = access->period_ns,
		.ring_size = access->bpf_ring_size,
		.all_are_targets = targets->machine,
		.samples_idle = access->samples_idle,
		.reads_contexts = settings_want_contexts(settings),
		.wake_fd = wake_fd,
	};
	if (wants_bpf && (rc = open_bpf(access, &bpf, settings, err)) < 0) {
		if (settings->sampler == SAMPLER_BPF || settings->kernel_sources & KERNEL_NATIVE_BLOCKS)
			return rc;
		if (settings->kernel_sources)
			gaps_add_error(gaps, GAP_BPF_UNAVAILABLE, rc, err);
		// The sources that replace BPF need other rings.
		if ((rc = size_rings(access, settings, memory, false, &rings, err)) < 0)
			return rc;
	}
	memory_watch_set_kernel_size(memory, rings.sum + (access->bpf ? bpf_maps_size(access, settings) : 0));
	if (settings->buffer_mb && rings.sum > settings->buffer_mb * MB)
		gaps_add(gaps, &(struct gap){ .kind = GAP_RINGS_OVER_BUFFERSIZE,
					      .bytes = rings.sum,
					      .count = access->online.count });
	else if (rings.is_cut)
		gaps_add(gaps, &(struct gap){ .kind = GAP_MEMORY_SHRANK_RINGS,
					      .bytes = rings.sum,
					      .count = access->online.count });
	return 0;
}

void kernel_access_close(struct kernel_access *access)
{
	bpf_programs_destroy(access->bpf);
	cpu_list_free(&access->online);
	cpu_watch_free(&access->cpu_watch);
	free(access->tids);
	*access = (struct kernel_access){ 0 };
}
