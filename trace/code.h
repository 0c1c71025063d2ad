// Internal to the trace model: learns of code from a trace's events, then turns addresses into stacks.
#pragma once
#include "trace/interned.h"
#include "trace/timed_ranges.h"

// What a stack has a frame for.
enum stack_detail {
	STACK_OF_FUNCTIONS,
	STACK_OF_LOCATIONS,
	STACK_DETAIL_COUNT,
};

// One for each process. A zeroed struct is empty.
struct process_code {
	struct timed_ranges methods;
	struct timed_ranges mappings;
	struct map assemblies;				  // By the runtime's module id.
	struct map frames_by_address[STACK_DETAIL_COUNT]; // Caches.
};

// One for each file: what its ids stand for, across its processes. A zeroed struct is empty.
struct code_ids {
	struct map symbols;	     // A struct timed_ranges for each mapping's id.
	struct map mapping_metadata; // By the id of a ProcessMappingMetadata event.
};

// Start with { .interned = ... }.
struct trace_code {
	struct trace_interned *interned;
	struct map stacks_by_hash[STACK_DETAIL_COUNT]; // Caches.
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
					     const struct trace_event *event, enum stack_detail detail);
