// Internal to the view: learns the names of code from a trace's events, then turns addresses into stacks.
#pragma once
#include "report/interned.h"
#include "report/occupants.h"

// One for each process. A zeroed struct is empty.
struct process_code {
	struct occupants methods;
	struct occupants mappings;
	struct map module_names;      // By the runtime's module id.
	struct map frames_by_address; // A cache.
};

// Start with { .interned = ... }.
struct code {
	struct interned *interned;
	struct map mappings;	   // By id, which holds across processes.
	struct map stacks_by_hash; // A cache.
	struct buffer text;
};

void process_code_free(struct process_code *process);
// Whether the trace names an assembly of that name, in any case and without its extension, for the process.
bool process_code_has_assembly(const struct process_code *process, const char *name);
void code_free(struct code *code);
// Ignores the events that name no code.
void code_learn(struct code *code, struct process_code *process, const struct view_event *event);
// Only once every event has been learnt from. NULL if the event has no stack.
const struct view_stack *code_resolve(struct code *code, struct process_code *process, const struct view_event *event);
