// When the requests that are running began, so that a window can last until it holds whole ones.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "base/map.h"
#include "nettrace-reader/reader.h"

// A zeroed struct is empty.
struct request_ages {
	struct map unpaired; // By activity id: the time of a start, or 0 for an end.
	uint64_t start_count, first_ns;
};

// Takes the start or the end of the request that has this activity id. On another thread, the end can come first.
void request_ages_add(struct request_ages *ages, const uint8_t activity_id[GUID_SIZE], bool is_start, uint64_t time_ns);
// Whether over one in a hundred of the requests from the first half of the time so far is still running.
bool request_ages_have_slow(const struct request_ages *ages, uint64_t now_ns);
void request_ages_free(struct request_ages *ages);
