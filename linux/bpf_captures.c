#include "linux/bpf_captures.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "linux/container.h"
#include "unwind/arch.h"

#define MIN_RING_SIZE 65536

int bpf_describe_error(int code, const char *action, struct error *err)
{
	if ((code == -EPERM || code == -EACCES || code == -ENOSYS) &&
	    container_explain_refusal(NEEDS_BPF | NEEDS_PERFMON, "BPF", err))
		return code;
	error_say(err, ERROR_MACHINE, code, "cannot %s: %s", action, strerror(-code));
	if (code == -EPERM || code == -EACCES)
		error_advise(err, "Run with sudo, or with CAP_BPF and CAP_PERFMON.");
	else if (code == -ENOMEM)
		error_advise(err, "Give a smaller --buffersize, or the recorder more memory.");
	else
		error_advise(err, "The BPF programs are tested on Linux 6.1 and later; LIBBPF_LOG_LEVEL=debug shows "
				  "the details.");
	error_blame_open_files(err, code);
	return code;
}

void *bpf_map_memory(const struct bpf_map *map, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);
	return memory == MAP_FAILED ? NULL : memory;
}

uint64_t bpf_count_skipped_runs(const struct bpf_program *program)
{
	struct bpf_prog_info info = { 0 };
	__u32 size = sizeof(info);
	return bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) == 0 ? info.recursion_misses : 0;
}

static struct bpf_map *find_map(const struct bpf_captures *captures, const char *name)
{
	return bpf_object__find_map_by_name(captures->object, name);
}

size_t bpf_captures_prepare(struct bpf_captures *captures, struct bpf_object *object, size_t ring_count,
			    size_t ring_size)
{
	*captures =
		(struct bpf_captures){ .object = object, .cpu_limit = cpu_number_limit(), .ring_size = MIN_RING_SIZE };
	while (captures->ring_size <= ring_size / 2)
		captures->ring_size *= 2;
	struct bpf_map *scratches = find_map(captures, "scratches");
	captures->used_scratch_count = ring_count;
	captures->scratch_count = ring_count ? ring_count + cpu_spare_count() : 1;
	bpf_map__set_max_entries(scratches, captures->scratch_count);
	bpf_map__set_value_size(scratches, bpf_map__value_size(scratches) - CAPTURE_MAX_STACK +
						   CAPTURE_STACK_LIMIT(captures->ring_size));
	bpf_map__set_max_entries(find_map(captures, "counters"), captures->cpu_limit);
	bpf_map__set_max_entries(find_map(captures, "rings"), captures->cpu_limit);
	return captures->ring_size;
}

// One batch for all CPUs: each update of a map of maps waits for an RCU grace period.
static int install_rings(const struct bpf_captures *captures, const struct cpu_list *cpus, const int *fds,
			 struct error *err)
{
	int map_fd = bpf_map__fd(find_map(captures, "rings"));
	__u32 count = cpus->count;
	if (bpf_map_update_batch(map_fd, cpus->items, (void *)fds, &count, NULL) == 0)
		return 0;
	for (size_t i = 0; i < cpus->count; i++) // Linux before 5.19 cannot update this map in a batch.
		if (bpf_map_update_elem(map_fd, &cpus->items[i], &fds[i], BPF_ANY) < 0)
			return bpf_describe_error(-errno, "install a BPF ring", err);
	return 0;
}

// Returns the ring's descriptor, which the ring owns.
static int add_ring(struct bpf_captures *captures, struct error *err)
{
	int fd = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "captures", 0, 0, captures->ring_size, NULL);
	if (fd < 0)
		return bpf_describe_error(-errno, "create a BPF ring", err);
	struct bpf_ring ring;
	int rc = bpf_ring_open(&ring, fd, captures->ring_size, err);
	if (rc < 0) {
		bpf_ring_close(&ring);
		return rc;
	}
	*ARRAY_PUSH(captures->rings, captures->ring_count, captures->ring_capacity) = ring;
	epoll_ctl(captures->wake_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
	return fd;
}

int bpf_captures_open(struct bpf_captures *captures, const struct cpu_list *cpus, int wake_fd, struct error *err)
{
	captures->counters =
		bpf_map_memory(find_map(captures, "counters"), captures->cpu_limit * sizeof(*captures->counters));
	if (!captures->counters)
		return error_set(err, -errno, "cannot map a BPF array");
	captures->wake_fd = wake_fd;
	CLEANUP(freep) int *fds = xcalloc(cpus->count, sizeof(*fds));
	for (size_t i = 0; i < cpus->count; i++) {
		if (cpus->items[i] < captures->cpu_limit)
			captures->counters[cpus->items[i]].scratch_number = i + 1;
		if ((fds[i] = add_ring(captures, err)) < 0)
			return fds[i];
	}
	return install_rings(captures, cpus, fds, err);
}

int bpf_captures_add_cpu(struct bpf_captures *captures, unsigned cpu, struct error *err)
{
	if (captures->counters[cpu].scratch_number)
		return 0;
	if (captures->used_scratch_count == captures->scratch_count) {
		error_say(err, ERROR_MACHINE, -ENOSPC, "more CPUs were plugged in than the BPF programs have room for");
		error_advise(err, "Start the recording again, or give --sampler perf.");
		return -ENOSPC;
	}
	int fd = add_ring(captures, err);
	int rc = fd < 0 ? fd : install_rings(captures, &(struct cpu_list){ .items = &cpu, .count = 1 }, &fd, err);
	if (rc == 0)
		captures->counters[cpu].scratch_number = ++captures->used_scratch_count;
	return rc;
}

void bpf_captures_close(struct bpf_captures *captures)
{
	for (size_t i = 0; i < captures->ring_count; i++)
		bpf_ring_close(&captures->rings[i]);
	free(captures->rings);
	if (captures->counters)
		munmap((void *)captures->counters, captures->cpu_limit * sizeof(*captures->counters));
	*captures = (struct bpf_captures){ 0 };
}

uint64_t bpf_captures_drain(struct bpf_captures *captures, uint64_t until_ns, bpf_record_handler *handler,
			    void *context)
{
	for (size_t i = 0; i < captures->ring_count; i++)
		bpf_ring_drain(&captures->rings[i], until_ns, handler, context);

	uint64_t before = captures->lost;
	captures->lost = 0;
	for (unsigned cpu = 0; captures->counters && cpu < captures->cpu_limit; cpu++)
		captures->lost += captures->counters[cpu].lost;
	return captures->lost - before;
}

void capture_from_record(const struct capture_record *record, const void *data, struct capture *ret)
{
	_Static_assert(sizeof(record->registers) == sizeof(ret->registers), "both are in DWARF's order");
	_Static_assert(sizeof(record->red_zone) == RED_ZONE_SIZE, "both are the ABI's");
	const uint64_t *kernel_frames = data;
	const uint8_t *stack = (const uint8_t *)(kernel_frames + record->kernel_frame_count);
	*ret = (struct capture){ .kernel_frames = kernel_frames,
				 .kernel_frame_count = record->kernel_frame_count,
				 .has_registers = record->flags & CAPTURE_USER,
				 .ip = record->ip,
				 .code = record->flags & CAPTURE_CODE ? record->code : NULL,
				 .code_size = record->flags & CAPTURE_CODE ? sizeof(record->code) : 0,
				 .stack = stack,
				 .stack_size = record->stack_size,
				 .red_zone = record->flags & CAPTURE_RED_ZONE ? record->red_zone : NULL,
				 .interrupted_stack = record->interrupted_size ? stack + record->stack_size : NULL,
				 .interrupted_size = record->interrupted_size,
				 .interrupted_address = record->interrupted_address,
				 .unread_end = record->unread_end,
				 .stack_complete = record->flags & CAPTURE_COMPLETE,
				 .has_activity_id = record->flags & CAPTURE_ACTIVITY };
	memcpy(ret->activity_id, record->activity_id, sizeof(ret->activity_id));
	memcpy(ret->registers, record->registers, sizeof(ret->registers));
}
