// Internal to the trace model: gives an address its lines, and a name if the trace has none. Debug files are looked for
// only when a stack needs them.
#pragma once
#include "trace/interned.h"
#include "trace/kept_places.h"
#include "trace/method_maps.h"
#include "trace/symbol_source.h"

// An address that is being looked up.
struct code_site {
	struct trace_location at; // Its frame and its places are not filled in.
	const struct trace_process *process;
	const struct method_maps *maps; // NULL in a site that is kept.
	struct method_map *map;		// Of its method, once it has been met; or NULL.
	bool is_vague;			// The trace may have put its function's start in place of the true address.
};

// Start with { .interned = ... }.
struct trace_lines {
	struct trace_interned *interned;
	struct symbol_source source;
	bool is_for_app_only;
	bool is_of_set; // No copy is made of a set, so it needs neither additions nor its files' ids.
	struct code_module **modules;
	size_t module_count, module_capacity;
	struct map modules_by_identity;
	struct kept_places kept_places;
	struct trace_additions additions;
	struct map added_symbols; // A set, by hash.
};

void trace_lines_free(struct trace_lines *lines);
// Notes that a stack has the address. If that has no name and the symbol source gives one, changes its function.
void trace_lines_meet(struct trace_lines *lines, struct code_site *site);
// The location of an address that has been met, with its places.
const struct trace_location *trace_lines_locate(struct trace_lines *lines, const struct code_site *site);
