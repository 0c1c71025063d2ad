// Internal to the trace model: what a trace consists of.
#pragma once
#include "base/text.h"
#include "trace/activity_witnesses.h"
#include "trace/async_callers.h"
#include "trace/code.h"
#include "trace/event_types.h"
#include "trace/gaps.h"
#include "trace/input.h"
#include "trace/late_events.h"
#include "trace/repeats.h"
#include "trace/request_index.h"
#include "trace/sampling.h"
#include "trace/task_gaps.h"
#include "trace/tasks.h"
#include "trace/wait_purpose.h"

// All that holds for one file only: its bytes, its clock, and what its ids stand for.
struct model_file {
	struct recorded_file file;
	struct trace_input input;
	uint64_t start_ticks;
	uint64_t least_ns;    // No event counts as older. It is before the start if the file continues another.
	uint64_t earliest_ns; // Of its events, and those of its host's later files.
	uint64_t cut_ns;      // The end of its stretch, if it is the last file of that; else 0.
	uint64_t first_ordinal, event_count;
	const char *recording; // Files of one run of a recorder have the same pointer.
	const char *recorder;  // As its header has it, or NULL.
	unsigned needs;	       // Those that it switched on or has events of; all, if it does not say.
	bool is_incomplete, is_being_scanned;
	size_t held_count; // Of its events, by the scan that runs.
	struct file_repeats repeats;
	struct late_events late_events;
	struct file_code *code; // In a set, NULL unless it is in use; see model_code_of.
};

struct model_host {
	struct trace_host host;
	struct model_file *files; // A part of the trace's.
	size_t stretch_capacity;
};

struct trace {
	struct model_file *files; // By host, and then by their starts. The contents have their count.
	struct model_host **hosts;
	size_t host_capacity;
	struct model_file *spare_file; // It may have its code although no scan reads it.
	struct nettrace_file_header header;
	const char **notices;
	size_t notice_capacity;
	struct clock_span clock_span; // What the selection's clock was taken for, in a set.
	uint64_t earliest_unix_ns;    // Of its hosts' files, also those that are not read.
	unsigned switched_needs;      // By any file.
	size_t incomplete_count;      // Of files.
	const char *first_warning;
	struct trace_contents contents;
	struct trace_interned interned;
	struct trace_event_types types;
	struct trace_tasks tasks;
	struct trace_code code;
	struct trace_gaps gaps;
	struct trace_sampling sampling;
	struct activity_witnesses witnesses; // Read them through model_witnesses.
	bool postpones_witnesses;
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

static inline struct model_file *model_file_of(const struct recorded_file *file)
{
	return (struct model_file *)file;
}

static inline uint64_t model_time_ns(const struct model_file *file, uint64_t ticks)
{
	uint64_t start_ns = file->file.start_ns;
	if (ticks < file->start_ticks)
		return start_ns - MIN(file->start_ticks - ticks, start_ns - file->least_ns);
	uint64_t ns = recorded_file_ticks_to_ns(&file->file, ticks - file->start_ticks);
	return start_ns + MIN(ns, INT64_MAX - start_ns);
}

// The event, but for its thread.
static inline struct trace_event model_event(const struct model_file *file, const struct nettrace_event *raw,
					     const struct described_metadata *metadata, uint64_t ordinal)
{
	// The payload is spelt out because a copy of a whole cursor stalls the CPU, which every event would pay for.
	return (struct trace_event){ .time_ns = model_time_ns(file, raw->ticks),
				     .ordinal = ordinal,
				     .file = &file->file,
				     .type = metadata->type,
				     .thread = NULL,
				     .description = metadata->description,
				     .payload = { raw->payload ?: (const uint8_t *)"", raw->payload_size, false },
				     .raw = raw };
}

// Adds a sentence to the contents' notices, unless they have it.
PRINTF(2, 3) void model_notice(struct trace *trace, const char *format, ...);
// Says why a file lacks its end, in the contents' warning.
void model_warn_of_file(struct trace *trace, struct model_file *file, const char *cause);
// For the start of a pass over all files.
struct reading_progress model_progress(const struct trace *trace);
// They grow with the events, so in a set they are postponed with the requests.
const struct activity_witnesses *model_witnesses(struct trace *trace);
// ERROR_INPUT: "the trace has no WHAT 'TYPED'".
int trace_fail_to_match(const char *what, const struct nearest_name *nearest, struct error *err);

// first_pass.c: reads the trace's files for the first time, and completes the model.
MUST_CHECK int model_learn_files(struct trace *trace, struct error *err);

// file_pass.c: further passes over one file, which may run within a scan.
// Visits the file's events of those roles in its order, without their stacks and with those that repeat another file's.
// A failure becomes the contents' warning.
void model_read_file(struct trace *trace, struct model_file *file, uint64_t roles,
		     void (*visit)(struct trace *trace, const struct trace_event *event));
// What the file says of the process's code. Each file of a set names all its code anew, so that is kept only while a
// scan is in the file, or else until this is called for another.
struct process_code *model_code_of(struct trace *trace, const struct recorded_file *file,
				   const struct trace_process *process);
