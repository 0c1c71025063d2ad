// Internal to the trace model: what a trace consists of.
#pragma once
#include "base/time_units.h"
#include "trace/activity_witnesses.h"
#include "trace/async_callers.h"
#include "trace/event_types.h"
#include "trace/gaps.h"
#include "trace/input.h"
#include "trace/late_events.h"
#include "trace/request_index.h"
#include "trace/sampling.h"
#include "trace/task_gaps.h"
#include "trace/tasks.h"
#include "trace/wait_purpose.h"

// All that holds for one file only: its bytes, its clock, and what its ids stand for.
struct model_file {
	struct trace_input input;
	struct nettrace_file_header header;
	uint64_t event_count;
	struct map processes_by_pid; // As of the event that is being read.
	struct code_ids code_ids;
	struct late_events late_events;
};

struct trace {
	struct model_file file;
	struct trace_contents contents;
	struct trace_interned interned;
	struct trace_event_types types;
	struct trace_tasks tasks;
	struct trace_code code;
	struct trace_gaps gaps;
	struct trace_sampling sampling;
	struct activity_witnesses witnesses;
	struct request_index request_index;
	struct map await_sites, task_clocks;
	struct task_gaps task_gaps;
	struct async_callers async_callers;
	struct switched_on *switches; // The contents have their count.
	size_t switch_capacity;
	// The last answers of trace_detailed_stack_of, which several listeners ask of one event.
	struct last_stack {
		uint64_t ordinal;
		const struct trace_stack *stack;
	} last_stacks[STACK_DETAIL_COUNT];
	// The same for the fields of a Wait event.
	struct wait_fields {
		bool is_read, is_ongoing;
		uint64_t ordinal, runnable_ns, weight_ns;
		const char *kind;
	} last_wait;
	struct wait_classifier classifier; // Of the scan that runs, for all its metrics.
	struct buffer text;
};

// The event, but for its thread.
static inline struct trace_event model_event(const struct model_file *file, const struct nettrace_event *raw,
					     const struct described_metadata *metadata, uint64_t ordinal)
{
	const struct nettrace_file_header *header = &file->header;
	uint64_t ticks = raw->ticks - MIN(raw->ticks, header->start_ticks);
	uint64_t ns = header->ticks_per_second == NS_PER_S ? ticks : nettrace_ticks_to_ns(header, ticks);
	// The payload is spelt out because a copy of a whole cursor stalls the CPU, which every event would pay for.
	return (struct trace_event){ .time_ns = MIN(ns, INT64_MAX),
				     .ordinal = ordinal,
				     .type = metadata->type,
				     .description = metadata->description,
				     .payload = { raw->payload ?: (const uint8_t *)"", raw->payload_size, false },
				     .raw = raw };
}
