// A ring buffer for each CPU, and the perf events that write to them.
#pragma once
#include "base/cursor.h"
#include "linux/perf_events.h"

struct perf_rings;

// One record of a ring. Its body is valid only during the handler's call.
struct perf_record {
	struct perf_event_header header;
	uint64_t time_ns;
	unsigned cpu;
	struct cursor body;
};

typedef void perf_record_handler(void *context, const struct perf_record *record);

// Borrows the scope for the rings' life. A ring's size shrinks to a power of two that the limit on locked memory
// allows. wake_fd is an epoll descriptor, which becomes ready when a ring is a quarter full.
MUST_CHECK int perf_rings_create(const struct perf_scope *scope, size_t ring_size, int wake_fd, struct perf_rings **ret,
				 struct error *err);
void perf_rings_destroy(struct perf_rings *rings);

// Opens an event and directs it to the rings. It starts disabled. `what` is borrowed for the rings' life.
MUST_CHECK int perf_rings_add(struct perf_rings *rings, const struct perf_event_attr *attr, const char *what,
			      struct error *err);
// For a scope of one CPU that has come online: gives it a ring if it has none, and the events that were added.
MUST_CHECK int perf_rings_restore_cpu(struct perf_rings *rings, const struct perf_scope *scope, struct error *err);
// The descriptors of the event that was added last. They belong to the rings.
const struct perf_fds *perf_rings_last_event(const struct perf_rings *rings);
// Directs the caller's own events to the rings. The caller enables and disables them, and afterwards passes their total
// loss to perf_rings_set_final_lost.
MUST_CHECK int perf_rings_attach(struct perf_rings *rings, const struct perf_fds *fds, const char *what,
				 struct error *err);
void perf_rings_set_final_lost(struct perf_rings *rings, uint64_t count);
// After disabling, the next drain also counts the losses that the kernel had no room to report.
void perf_rings_enable(struct perf_rings *rings, bool enabled);
// Has the next drain count those losses, but leaves the events enabled.
void perf_rings_read_final_lost(struct perf_rings *rings);
// Before Linux 6.0, only the next record that fits into a ring reports a loss. Returns whether this is such a kernel,
// and a ring's last record has left it nearly full.
bool perf_rings_may_hide_loss(const struct perf_rings *rings);

// Hands over the records up to that time, ring by ring, PERF_RECORD_LOST too.
// Returns how many were lost since the last call.
uint64_t perf_rings_drain(struct perf_rings *rings, uint64_t until_ns, perf_record_handler *handler, void *context);
// Like perf_rings_drain, but in order of time across the rings. The cost grows with the number of CPUs.
uint64_t perf_rings_drain_in_order(struct perf_rings *rings, uint64_t until_ns, perf_record_handler *handler,
				   void *context);

// The size of one ring.
size_t perf_rings_size(const struct perf_rings *rings);
// The bytes of rings that this process may lock on each CPU; SIZE_MAX if there is no limit.
size_t perf_rings_allowance(size_t cpu_count);
