// The times at which the recorder had paused a flood of events, and which events stand in for those that it missed.
//
// The half second before a pause and the half second after it stand for the pause: the first for its earlier part, and
// the second for its later part. Every other event stands only for itself. A process can be slower while its
// events are on, so the number that a pause missed is taken from the process's own counters where the trace has them.
#pragma once
#include "trace/needs.h"

#define MAX_STAND_INS 2

// Events that were missed around that time, and are like one that was recorded.
struct stand_in {
	uint64_t time_ns;
	double count;
};

struct sampling_pause {
	uint64_t from_ns, until_ns;
	uint64_t before_ns, after_ns; // The lengths of the stretches that stand for it.
	double scale;		      // Its rate of events over theirs.
};

// Each takes NEED_REQUESTS, NEED_EXCEPTIONS, NEED_ALLOCATIONS or NEED_AWAITS. No other events are ever paused.
// In order of time.
const struct sampling_pause *trace_sampling_pauses(const struct trace *trace, enum trace_need need,
						   const struct trace_process *process, size_t *ret_count);
// The first that ends after that time, or NULL.
const struct sampling_pause *trace_sampling_next_pause(const struct trace *trace, enum trace_need need,
						       const struct trace_process *process, uint64_t time_ns);
// For an event of that time. Returns their count.
size_t trace_sampling_stand_ins(const struct trace *trace, enum trace_need need, const struct trace_process *process,
				uint64_t time_ns, struct stand_in ret[MAX_STAND_INS]);
// How many events it stands for, itself included.
double trace_sampling_factor(const struct trace *trace, enum trace_need need, const struct trace_process *process,
			     uint64_t time_ns);
// The recorder's note on the sampling of any of these events, waits too, in one of the scope's processes; or NULL.
const char *trace_sampling_note(const struct trace *trace, unsigned needs, const struct trace_scope *scope);

// Internal to the trace model. A zeroed struct is empty.
struct trace_sampling {
	struct map processes; // By index.
	size_t pause_count;
	bool is_triage;
};

// For each event of the first pass.
void trace_sampling_learn(struct trace *trace, const struct trace_event *event);
// For the start of each request.
void trace_sampling_count_request(struct trace *trace, const struct trace_event *event);
// A host's files have a hole from that time on.
void trace_sampling_cut(struct trace *trace, const struct trace_host *host, uint64_t time_ns);
// They have been read up to that time. Now and then it scales the pauses so far, and forgets the events behind that.
void trace_sampling_settle(struct trace *trace, const struct trace_host *host, uint64_t time_ns);
void trace_sampling_complete(struct trace *trace);
void trace_sampling_free(struct trace_sampling *sampling);
