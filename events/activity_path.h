// The id that the runtime gives an EventSource's activity is a path of numbers, such as //1/7/2, which begins with the
// paths of the activities within which it started. The id's first 12 bytes hold it, and the rest is a checksum.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ACTIVITY_PATH_SIZE 12
#define ACTIVITY_PATH_MAX_DEPTH (2 * ACTIVITY_PATH_SIZE)

// All zeros for none.
struct activity_path {
	uint8_t bytes[ACTIVITY_PATH_SIZE];
};

// id may be NULL.
struct activity_path activity_path_of(const uint8_t *id);

static inline bool activity_path_is_empty(const struct activity_path *path)
{
	return !path->bytes[0];
}

// A key for a map: it differs between paths and between processes.
uint64_t activity_path_key(const struct activity_path *path, uint64_t process_key);
// Whether its nibbles begin with all of another's, and go on.
bool activity_path_begins_with(const struct activity_path *path, const struct activity_path *start);
// The paths of the outermost activity, of the one within that, and so on down to `path`. Returns their count.
size_t activity_path_lineage(const struct activity_path *path, struct activity_path ret[ACTIVITY_PATH_MAX_DEPTH]);
