// A method's struct line_map in the compact form in which a trace holds it.
#pragma once
#include "base/jobs.h"
#include "base/sorted.h"
#include "events/line_map.h"

struct il_map {
	uint32_t size;	      // Of the compact form.
	uint32_t charge;      // What it counts for in its process's struct il_maps.
	uint32_t start_count; // 0 unless other readers are to get the map too.
	uint32_t code_size;
	bool is_complete; // The search for lines is over.
	bool has_lines;
	bool has_unmapped_code; // And its machine code has not been tried.
	job_id code_job;	// The job that reads it.
	uint8_t *code;		// Its machine code, if that was read before a stack needed it.
	uint32_t *extra_il;	// Of each run, or NULL if all are 0.
	uint32_t starts[];	// The native offsets of its runs. The compact form follows.
};

// NULL for an empty map.
struct il_map *il_map_create(const struct line_map *map, bool is_for_other_readers);
// Keeps the charge. `runs` is not empty.
void il_map_replace(struct il_map **map, const struct line_map *runs, bool is_for_other_readers);
void il_map_destroy(struct il_map *map);
// The memory that all maps with lines take.
size_t il_map_lines_bytes(void);
// Whether all maps together hold so little code that one may keep its own.
bool il_maps_have_room_for_code(void);
// Takes over the code.
void il_map_keep_code(struct il_map *map, uint8_t *code, size_t size);
// Replaces *ret.
void il_map_unpack(const struct il_map *map, struct line_map *ret);

static inline struct cursor il_map_packed(const struct il_map *map)
{
	return cursor_over(map->starts + map->start_count, map->size);
}

// The start of the run that holds a native offset, or 0 if other readers do not get the map.
static inline uint32_t il_map_run_start(const struct il_map *map, uint64_t native_offset)
{
	size_t count = COUNT_VALUES_UP_TO(map->starts, map->start_count, native_offset);
	return count ? map->starts[count - 1] : 0;
}
