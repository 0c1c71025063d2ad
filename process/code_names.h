// The names of one process's code. A zeroed struct, with total_bytes set, is an empty set.
#pragma once
#include "base/map.h"
#include "process/il_maps.h"

struct code_names {
	struct ranges generated; // Symbols of the code that a JIT has in place, as of the events being written.
	size_t generated_bytes, *total_bytes; // The second is shared with other processes.
	uint64_t *nameless;		      // Addresses that were added without a name.
	size_t nameless_count, nameless_capacity;
	// A perf map has no times. Where its lines give an address to other code, the address has no name between the
	// reading before and the one that found them.
	struct ranges disputed;
	struct symbol **successors; // Those lines, in order.
	size_t successor_count, successor_capacity;
	struct il_maps il_maps;
	struct map symbols; // The rest, and the regions and assemblies, under keys that the caller makes up.
	struct map regions;
	struct map assemblies;
	uint64_t renewal_count;
	uint64_t version; // Grows whenever a symbol that a stack has touched turns stale.
	uint64_t swept_version;
};

struct unloaded_method {
	uint64_t start, id;
};

// The assembly with that id, which is created if need be. Borrowed.
struct assembly *code_names_assembly(struct code_names *names, uint64_t id);
// The runtime gave a collected module's id to another. The new one gets an id that no runtime gives.
struct assembly *code_names_renew_assembly(struct code_names *names, uint64_t id);
// An assembly whose id in the runtime is not known. path may be NULL.
struct assembly *code_names_assembly_named(struct code_names *names, const char *name, const char *path);

// Whether its id is the runtime's own, which is an address.
bool assembly_has_runtime_id(const struct assembly *assembly);

// Some generated code of the method with that id, or NULL. It goes through all.
const struct symbol *code_names_find_method(const struct code_names *names, uint64_t method_id);
// Takes over the reference, and displaces whatever the symbol overlaps. False if the process has too many names.
bool code_names_add_generated(struct code_names *names, struct symbol *symbol);
// The same for a line of a perf map, which was written between time_ns and its listed_ns.
bool code_names_add_listed(struct code_names *names, struct symbol *symbol, uint64_t time_ns);
// Gives the disputed addresses to their successors, if those were in place at that time. False if some still wait.
bool code_names_settle(struct code_names *names, uint64_t time_ns);
// Does nothing if another method has the address by now.
void code_names_remove_generated(struct code_names *names, struct unloaded_method unloaded);

// Empties the tables that have grown past their limits. Returns whether a symbol has turned stale since the last call.
bool code_names_sweep(struct code_names *names);
void code_names_free(struct code_names *names);
