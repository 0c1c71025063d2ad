// Internal to the trace model: learns of code from a trace's events, then turns addresses into stacks.
#pragma once
#include "trace/lines.h"
#include "trace/timed_ranges.h"

#define CODE_ROLES                                                                                                     \
	(ROLE_BIT(ROLE_MAPPING_METADATA) | ROLE_BIT(ROLE_MAPPING) | ROLE_BIT(ROLE_SYMBOL) |                            \
	 ROLE_BIT(ROLE_UNNAMED_FUNCTION) | ROLE_BIT(ROLE_MODULE) | ROLE_BIT(ROLE_METHOD_LOAD) |                        \
	 ROLE_BIT(ROLE_METHOD_END) | ROLE_BIT(ROLE_CPU_SAMPLE) | ROLE_BIT(ROLE_METHOD_LINES) | ROLE_BIT(ROLE_IL_MAP) | \
	 ROLE_BIT(ROLE_ASSEMBLY_LINES) | ROLE_BIT(ROLE_NATIVE_LINES))

// What one file says of one process.
struct process_code {
	const struct file_code *file;
	uint64_t serial; // Stands for it in the caches, which outlive it.
	struct timed_ranges methods;
	struct timed_ranges mappings;
	struct map assemblies; // By the runtime's module id.
	struct method_maps method_maps;
	struct map frames_by_address; // Caches.
	struct map locations_by_address;
};

// One for each file. A zeroed struct is empty.
struct file_code {
	struct map processes; // By index.
	// What its ids stand for, across its processes.
	struct map symbols;	     // A struct mapping_functions for each mapping's id.
	struct map mapping_metadata; // By the id of a ProcessMappingMetadata event.
	struct map mappings;	     // Of struct file_mapping, by hash.
	bool has_return_addresses;   // Other recorders write those, where rec-trace steps back into the call.
	bool has_exact_addresses;    // Release 0.1.0 wrote a named function's start, unless it had an IL map.
};

// Start with { .interned = ..., .lines.interned = ... }.
struct trace_code {
	struct trace_interned *interned;
	struct trace_lines lines;
	uint64_t last_serial;
	bool is_physical;
	struct map stacks_by_hash[STACK_DETAIL_COUNT]; // Caches.
	struct map roots_by_hash[STACK_DETAIL_COUNT];  // The outer parts of stacks.
	struct map functions;			       // By the addresses of what names them.
	struct buffer text, name;
};

struct process_code *file_code_of(struct trace_code *code, struct file_code *file, const struct trace_process *process);
// Whether the trace names an assembly of that name, in any case and without its extension, for the process.
bool process_code_has_assembly(const struct process_code *process, const char *name);
void file_code_destroy(struct file_code *file);
void trace_code_free(struct trace_code *code);
// Ignores the events that lack one of the CODE_ROLES.
void trace_code_learn(struct trace_code *code, struct file_code *file, const struct trace_event *event);
// Only once every event of its file has been learnt from. NULL if the event has no stack. Fills its stack's note.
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
