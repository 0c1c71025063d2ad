// Opens one kind of perf event on every CPU, for the machine or for a set of threads.
#pragma once
#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/types.h>

#include "linux/cpus.h"

// The CPUs and threads on which events are opened. Its pointers are borrowed.
struct perf_scope {
	const struct cpu_list *cpus;
	// Their future threads and children are included. With none, the scope is the whole machine.
	const pid_t *tids;
	size_t tid_count;
	bool user_only; // This user may not see the kernel.
};

struct perf_fd {
	int fd;
	unsigned cpu;
	bool is_per_thread;
};

// A zeroed struct is an empty set.
struct perf_fds {
	struct perf_fd *items;
	size_t count, capacity;
	uint64_t replaced_lost; // What the events had lost that perf_fds_restore replaced.
};

// Fills in what all of the recorder's events share: the clock, the leading fields of records, and that they start
// disabled.
struct perf_event_attr perf_attr(uint32_t type, uint64_t config);

// The attributes for CPU samples. cpu-clock is a timer, so a BPF program on it never runs in an NMI. The caller
// leaves out the samples that IS_SPARE_SAMPLE picks.
struct perf_event_attr perf_attr_cpu_clock(uint64_t period_ns);

// A second timer, which also fires for the idle task. An idle CPU has no ticks, so the kernel soon throttles this one,
// and that must cost the other tasks no samples. It then waits for a tick, unless its period is set again.
struct perf_event_attr perf_attr_idle_clock(uint64_t period_ns);

// Adds the events to *fds. CPUs that have gone offline and threads that have exited are passed over.
// `what` names the event in an error, which tells cause and remedy.
MUST_CHECK int perf_fds_open(struct perf_fds *fds, const struct perf_event_attr *attr, const struct perf_scope *scope,
			     const char *what, struct error *err);
// For the descriptors of one event, and a scope of one CPU that has come online: opens the event there, unless it is
// one of threads that has outlasted the CPU's absence. It takes the place and number of a descriptor that has ended.
// *ret_opened borrows what is new, which is disabled.
MUST_CHECK int perf_fds_restore(struct perf_fds *fds, const struct perf_event_attr *attr,
				const struct perf_scope *scope, const char *what, struct perf_fds *ret_opened,
				struct error *err);
void perf_fds_enable(const struct perf_fds *fds, bool enabled);
// Returns how many records the kernel could not write, whether or not it has reported them. Returns 0 before Linux 6.0.
uint64_t perf_fds_read_lost(const struct perf_fds *fds);
bool perf_fd_counts_lost(int fd);
// Whether the events are of a tracepoint on which some tool has a classic BPF program, which can hide its records from
// them. False also if this user may not ask.
bool perf_fds_have_programs(const struct perf_fds *fds);
void perf_fds_close(struct perf_fds *fds);
// The kernel waits for RCU as each tracepoint's last event is closed, one tracepoint at a time: tens of milliseconds
// each. This leaves that wait to a child process that holds nothing else. The events must be disabled.
void perf_fds_close_in_background(struct perf_fds *fds);

// Whether this process has the capability in effect.
bool has_capability(unsigned capability);
