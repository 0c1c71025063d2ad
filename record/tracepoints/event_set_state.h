// The inside of an event set, for event_set.c and event_recovery.c alone.
#pragma once
#include "linux/bpf_relay.h"
#include "record/sources/own_processes.h"
#include "record/tracepoints/event_set.h"

// The descriptors that give an event's samples for some time. Those that take over are enabled a little earlier.
struct event_opening {
	const struct open_event *event;
	struct perf_fds fds;
	uint64_t from_ns, until_ns;
	bool is_per_thread;
	bool is_relayed;
	struct event_opening *earlier;
};

struct open_event {
	struct kernel_event_options options;
	char *name, *filter; // The copies that options.name and options.filter point to.
	struct perf_event_attr attr;
	struct event_opening *opening;
	bool has_programs; // They have been found on its tracepoint, and it is relayed if it can be.
};

struct event_set {
	const struct source_context *context;
	struct perf_rings *rings;
	struct perf_scope scope; // Where events are opened that are not system-wide.
	pid_t *tids;		 // The scope's threads, if it is narrower than the recording's.
	struct own_processes own;
	char *self_filter;
	bool in_time_order;
	struct open_event **events;
	size_t count, capacity;
	struct map by_id; // The openings.
	bool is_enabled;
	struct bpf_relay *relay; // NULL until it is needed.
	uint64_t checked_ns;	 // When the tracepoints were last checked for programs.
	// Disabled events that are closed at the end, because closing can take long.
	struct perf_fds deferred_fds;
	struct sample_handler **handlers;
	size_t handler_count, handler_capacity;
};

// Narrows the scope to those threads, and takes over the array. NULL restores the recording's own scope.
void event_set_narrow(struct event_set *set, pid_t *tids, size_t count);
// Takes over the descriptors, which replace any that the event had.
void event_set_add_opening(struct event_set *set, struct open_event *event, struct perf_fds fds, bool is_per_thread);
// Opens the event in the set's scope, in place of any descriptors that it had.
MUST_CHECK int event_set_open_in_scope(struct event_set *set, struct open_event *event, struct error *err);
// Sets the user's filter and the one that leaves out the recorder. Any thread can take the recorder's name, so the
// second is not used for events that are opened on the targets' threads alone.
MUST_CHECK int event_set_filter(const struct event_set *set, const struct kernel_event_options *options,
				const struct perf_scope *scope, const struct perf_fds *fds, struct error *err);
// Has the samples of those descriptors count as the opening's.
void event_set_identify(struct event_set *set, struct event_opening *opening, const struct perf_fds *fds);
