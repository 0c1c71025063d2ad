// Internal to the trace model: learns of code from a trace's events, then turns addresses into stacks.
#pragma once
#include "trace/lines.h"
#include "trace/timed_ranges.h"

// One for each process. A zeroed struct is empty.
struct process_code {
	struct timed_ranges methods;
	struct timed_ranges mappings;
	struct map assemblies; // By the runtime's module id.
	struct method_maps method_maps;
	struct map frames_by_address; // Caches.
	struct map locations_by_address;
};

// One for each file: what its ids stand for, across its processes. A zeroed struct is empty.
struct code_ids {
	struct map symbols;	     // A struct mapping_functions for each mapping's id.
	struct map mapping_metadata; // By the id of a ProcessMappingMetadata event.
};

// Start with { .interned = ..., .lines.interned = ... }.
struct trace_code {
	struct trace_interned *interned;
	struct trace_lines lines;
	bool has_return_addresses; // Other recorders write those, where rec-trace steps back into the call.
	bool has_exact_addresses;  // Release 0.1.0 wrote a named function's start, unless it had an IL map.
	bool is_physical;
	struct map stacks_by_hash[STACK_DETAIL_COUNT]; // Caches.
	struct map roots_by_hash[STACK_DETAIL_COUNT];  // The outer parts of stacks.
	struct map functions;			       // By the addresses of what names them.
	struct buffer text, name;
};

void process_code_free(struct process_code *process);
// Whether the trace names an assembly of that name, in any case and without its extension, for the process.
bool process_code_has_assembly(const struct process_code *process, const char *name);
void code_ids_free(struct code_ids *ids);
void trace_code_free(struct trace_code *code);
// Ignores the events that describe no code.
void trace_code_learn(struct trace_code *code, struct code_ids *ids, struct process_code *process,
		      const struct trace_event *event);
// Only once every event has been learnt from. NULL if the event has no stack.
const struct trace_stack *trace_code_resolve(struct trace_code *code, struct process_code *process,
					     const struct trace_event *event);
// The same for each detail but STACK_OF_FUNCTIONS.
const struct trace_stack *trace_code_resolve_lines(struct trace_code *code, struct process_code *process,
						   const struct trace_event *event, enum stack_detail detail);
// With a frame for each function, also for the async methods that have finished.
const struct trace_stack *trace_code_resolve_physical(struct trace_code *code, struct process_code *process,
						      const struct trace_event *event);
const struct trace_frame *trace_code_function_at(struct trace_code *code, struct process_code *process,
						 uint64_t address, uint64_t time_ns);
