#include "linux/perf_rings.h"

#include <linux/capability.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/file.h"

#define MIN_RING_SIZE (16 * 1024)
#define MAX_RECORD_SIZE 65536
#define SAMPLE_TIME_OFFSET 16  // In a sample, the time follows the identifier, pid and tid.
#define TRAILER_TIME_OFFSET 16 // Other records end in pid, tid, time and identifier.

struct perf_ring {
	unsigned cpu;
	int fd;
	struct perf_event_mmap_page *control;
	uint64_t next_ns;   // The time of its first record, while draining in order.
	uint64_t full_head; // Its head when it was last found nearly full, or 0.
};

struct ring_event {
	struct perf_event_attr attr;
	const char *what;
	struct perf_fds fds;
};

struct perf_rings {
	const struct perf_scope *scope;
	size_t size, page_size;
	struct perf_fds owners; // Dummy events: an event can be redirected only to a ring that exists.
	struct ring_event *events;
	size_t event_count, event_capacity;
	bool is_enabled;
	struct perf_ring *rings;
	size_t count, capacity;
	int wake_fd;
	// The losses that PERF_RECORD_LOST reported, and those that the events counted.
	uint64_t reported_lost, final_lost;
	uint64_t counted_lost;
	uint8_t wrapped_record[MAX_RECORD_SIZE]; // A record that wraps.
};

size_t perf_rings_allowance(size_t cpu_count)
{
	struct rlimit limit;
	if (has_capability(CAP_IPC_LOCK) || getrlimit(RLIMIT_MEMLOCK, &limit) < 0 || limit.rlim_cur == RLIM_INFINITY ||
	    file_read_number("/proc/sys/kernel/perf_event_paranoid", 2) < 0)
		return SIZE_MAX;
	return file_read_number("/proc/sys/kernel/perf_event_mlock_kb", 516) * 1024 + limit.rlim_cur / cpu_count;
}

static void close_rings(struct perf_rings *rings)
{
	for (size_t i = 0; i < rings->count; i++)
		munmap(rings->rings[i].control, rings->page_size + rings->size);
	rings->count = 0;
	perf_fds_close(&rings->owners);
}

void perf_rings_destroy(struct perf_rings *rings)
{
	if (!rings)
		return;
	for (size_t i = 0; i < rings->event_count; i++)
		perf_fds_close(&rings->events[i].fds);
	free(rings->events);
	close_rings(rings);
	free(rings->rings);
	free(rings);
}

DEFINE_CLEANUP(struct perf_rings, perf_rings_destroy)

// Adds a ring for each of the CPUs. Returns -ENOBUFS if rings of this size cannot be locked in memory.
static int open_rings(struct perf_rings *rings, const struct cpu_list *cpus, struct error *err)
{
	struct perf_event_attr attr = perf_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	attr.watermark = 1;
	attr.wakeup_watermark = rings->size / 4;
	// A ring takes any thread's events on its CPU. Unlike a target's thread, the recorder cannot be exiting.
	pid_t recorder = getpid();
	struct perf_scope scope = *rings->scope;
	scope.cpus = cpus;
	scope.tids = &recorder;
	scope.tid_count = MIN(scope.tid_count, 1);
	size_t first = rings->owners.count;
	int rc = perf_fds_open(&rings->owners, &attr, &scope, "perf events", err);
	for (size_t i = first; rc == 0 && i < rings->owners.count; i++) {
		const struct perf_fd *owner = &rings->owners.items[i];
		void *memory =
			mmap(NULL, rings->page_size + rings->size, PROT_READ | PROT_WRITE, MAP_SHARED, owner->fd, 0);
		if (memory == MAP_FAILED && errno != EPERM && errno != ENOMEM)
			return error_set(err, -errno, "cannot map a perf ring");
		if (memory == MAP_FAILED) {
			error_say(err, ERROR_MACHINE, -ENOBUFS,
				  "the limit on locked memory leaves no room for perf rings of %zu KB",
				  rings->size / 1024);
			error_advise(err,
				     "Raise it (ulimit -l, or kernel.perf_event_mlock_kb), or grant CAP_IPC_LOCK.");
			return -ENOBUFS;
		}
		*ARRAY_PUSH(rings->rings, rings->count, rings->capacity) =
			(struct perf_ring){ .cpu = owner->cpu, .fd = owner->fd, .control = memory };
		epoll_ctl(rings->wake_fd, EPOLL_CTL_ADD, owner->fd,
			  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
	}
	return rc;
}

int perf_rings_create(const struct perf_scope *scope, size_t ring_size, int wake_fd, struct perf_rings **ret,
		      struct error *err)
{
	CLEANUP(perf_rings_destroyp) struct perf_rings *rings = xcalloc(1, sizeof(*rings));
	rings->scope = scope;
	rings->wake_fd = wake_fd;
	rings->page_size = sysconf(_SC_PAGESIZE);
	size_t min_size = MAX(MIN_RING_SIZE, rings->page_size);
	for (rings->size = min_size; rings->size <= ring_size / 2;)
		rings->size *= 2;

	int rc;
	while ((rc = open_rings(rings, scope->cpus, err)) == -ENOBUFS && rings->size > min_size) {
		close_rings(rings);
		rings->size /= 2;
	}
	if (rc == 0)
		*ret = TAKE(rings);
	return rc;
}

static const struct perf_ring *find_ring(const struct perf_rings *rings, unsigned cpu)
{
	for (size_t i = 0; i < rings->count; i++)
		if (rings->rings[i].cpu == cpu)
			return &rings->rings[i];
	return NULL;
}

int perf_rings_attach(struct perf_rings *rings, const struct perf_fds *fds, const char *what, struct error *err)
{
	for (size_t i = 0; i < fds->count; i++) {
		const struct perf_ring *ring = find_ring(rings, fds->items[i].cpu);
		if (ring && ioctl(fds->items[i].fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0)
			return error_set(err, -errno, "cannot direct %s to a ring", what);
	}
	return 0;
}

int perf_rings_add(struct perf_rings *rings, const struct perf_event_attr *attr, const char *what, struct error *err)
{
	struct ring_event *event = ARRAY_PUSH(rings->events, rings->event_count, rings->event_capacity);
	*event = (struct ring_event){ .attr = *attr, .what = what };
	int rc = perf_fds_open(&event->fds, attr, rings->scope, what, err);
	return rc < 0 ? rc : perf_rings_attach(rings, &event->fds, what, err);
}

const struct perf_fds *perf_rings_last_event(const struct perf_rings *rings)
{
	return &rings->events[rings->event_count - 1].fds;
}

// A ring still takes records after its owner has ended with the CPU.
int perf_rings_restore_cpu(struct perf_rings *rings, const struct perf_scope *scope, struct error *err)
{
	int rc = find_ring(rings, scope->cpus->items[0]) ? 0 : open_rings(rings, scope->cpus, err);
	for (size_t i = 0; rc == 0 && i < rings->event_count; i++) {
		struct ring_event *event = &rings->events[i];
		struct perf_fds opened;
		rc = perf_fds_restore(&event->fds, &event->attr, scope, event->what, &opened, err);
		if (rc == 0 && (rc = perf_rings_attach(rings, &opened, event->what, err)) == 0)
			perf_fds_enable(&opened, rings->is_enabled);
	}
	return rc;
}

void perf_rings_set_final_lost(struct perf_rings *rings, uint64_t count)
{
	rings->final_lost = count;
}

void perf_rings_enable(struct perf_rings *rings, bool enabled)
{
	rings->is_enabled = enabled;
	for (size_t i = 0; i < rings->event_count; i++)
		perf_fds_enable(&rings->events[i].fds, enabled);
	rings->final_lost = 0;
	if (!enabled)
		perf_rings_read_final_lost(rings);
}

void perf_rings_read_final_lost(struct perf_rings *rings)
{
	rings->final_lost = 0;
	for (size_t i = 0; i < rings->event_count; i++)
		rings->final_lost += perf_fds_read_lost(&rings->events[i].fds);
}

static bool is_nearly_full(const struct perf_rings *rings, uint64_t head, uint64_t tail)
{
	return head - tail >= rings->size - MIN(MAX_RECORD_SIZE, rings->size / 8);
}

bool perf_rings_may_hide_loss(const struct perf_rings *rings)
{
	for (const struct perf_ring *ring = rings->rings; ring < rings->rings + rings->count; ring++) {
		uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
		if (head && (head == ring->full_head || is_nearly_full(rings, head, ring->control->data_tail)))
			return !perf_fd_counts_lost(ring->fd);
	}
	return false;
}

static struct perf_record record_at(struct perf_rings *rings, const struct perf_ring *ring, uint64_t position)
{
	const uint8_t *data = (const uint8_t *)ring->control + rings->page_size;
	size_t offset = position & (rings->size - 1), to_end = rings->size - offset;
	struct perf_record record = { .cpu = ring->cpu };
	memcpy(&record.header, data + offset, sizeof(record.header));
	const uint8_t *bytes = data + offset;
	if (record.header.size > to_end) {
		memcpy(mempcpy(rings->wrapped_record, bytes, to_end), data, record.header.size - to_end);
		bytes = rings->wrapped_record;
	}
	record.body = cursor_at(cursor_over(bytes, record.header.size), sizeof(record.header));
	struct cursor time = cursor_at(record.body, record.header.type == PERF_RECORD_SAMPLE
							    ? SAMPLE_TIME_OFFSET
							    : record.body.left - TRAILER_TIME_OFFSET);
	record.time_ns = cursor_u64(&time);
	return record;
}

static void drain_ring(struct perf_rings *rings, struct perf_ring *ring, uint64_t until_ns,
		       perf_record_handler *handler, void *context)
{
	// Acquire: every record before head is completely written.
	uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE), tail = ring->control->data_tail;
	if (is_nearly_full(rings, head, tail))
		ring->full_head = head;
	while (tail < head) {
		struct perf_record record = record_at(rings, ring, tail);
		if (record.time_ns > until_ns)
			break;
		if (record.header.type == PERF_RECORD_LOST) {
			struct cursor count = cursor_at(record.body, sizeof(uint64_t));
			rings->reported_lost += cursor_u64(&count);
		}
		handler(context, &record);
		tail += MAX(record.header.size, sizeof(record.header));
		// Release: the kernel may reuse the space only after our reads are done.
		__atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
	}
}

static uint64_t count_new_losses(struct perf_rings *rings)
{
	uint64_t before = rings->counted_lost;
	rings->counted_lost = MAX(before, MAX(rings->reported_lost, rings->final_lost));
	return rings->counted_lost - before;
}

uint64_t perf_rings_drain(struct perf_rings *rings, uint64_t until_ns, perf_record_handler *handler, void *context)
{
	for (size_t i = 0; i < rings->count; i++)
		drain_ring(rings, &rings->rings[i], until_ns, handler, context);
	return count_new_losses(rings);
}

static uint64_t next_time_ns(struct perf_rings *rings, const struct perf_ring *ring)
{
	uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE), tail = ring->control->data_tail;
	return tail < head ? record_at(rings, ring, tail).time_ns : UINT64_MAX;
}

uint64_t perf_rings_drain_in_order(struct perf_rings *rings, uint64_t until_ns, perf_record_handler *handler,
				   void *context)
{
	for (size_t i = 0; i < rings->count; i++)
		rings->rings[i].next_ns = next_time_ns(rings, &rings->rings[i]);
	for (;;) {
		// The ring with the earliest record is drained up to the earliest of any other.
		struct perf_ring *first = NULL;
		uint64_t limit_ns = until_ns;
		for (struct perf_ring *ring = rings->rings; ring < rings->rings + rings->count; ring++) {
			if (first)
				limit_ns = MIN(limit_ns, MAX(first->next_ns, ring->next_ns));
			if (!first || ring->next_ns < first->next_ns)
				first = ring;
		}
		if (!first || first->next_ns > until_ns || first->next_ns == UINT64_MAX)
			return count_new_losses(rings);
		drain_ring(rings, first, limit_ns, handler, context);
		first->next_ns = next_time_ns(rings, first);
	}
}

size_t perf_rings_size(const struct perf_rings *rings)
{
	return rings->size;
}
