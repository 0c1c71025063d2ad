// Internal to the trace model: the IL maps and lines that a trace has for a process's .NET methods.
#pragma once
#include "base/map.h"
#include "events/line_events.h"
#include "trace/trace.h"

struct method_map {
	bool is_parsed, is_completed;
	bool is_own; // From a MethodLines row, and not from the runtime's event.
	uint32_t token;
	uint32_t sharer_count; // Beside its first owner.
	struct line_map map;
	size_t size;
	uint8_t payload[];
};

// What the recorder said of an assembly's PDB.
struct recorded_pdb {
	enum pdb_state state;
	const char *detail, *checksum;
};

// One for each process. A zeroed struct is empty.
struct method_maps {
	struct map by_start;  // From MethodLines.
	struct map by_method; // From the runtime's events, by the address of the struct trace_method.
	// Those events have only the method's id, which all versions of its code share. A map follows its method's
	// load, and precedes its row in a rundown. These two hold what waits for the other, by that id.
	struct map loaded_methods, early_maps;
	struct map pdbs; // By module id.
};

// Gives up one share of it. It may be NULL.
void method_map_release(struct method_map *map);
void method_maps_free(struct method_maps *maps);
// For each row of a method.
void method_maps_learn_method(struct method_maps *maps, const struct trace_method *method,
			      const struct trace_event *event);
// Ignores the events that hold no map and say nothing of a PDB.
void method_maps_learn(struct method_maps *maps, const struct trace_event *event);
// NULL if the trace has no map for the method.
struct method_map *method_maps_find(const struct method_maps *maps, const struct trace_method *method);
// Sets its token and its map, which may be empty, unless that has been done.
void method_map_parse(struct method_map *map, const struct trace_method *method);
