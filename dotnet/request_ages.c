#include "dotnet/request_ages.h"

#include <xxhash.h>

#define MAX_UNPAIRED 65536

void request_ages_add(struct request_ages *ages, const uint8_t activity_id[GUID_SIZE], bool is_start, uint64_t time_ns)
{
	uint64_t key = XXH3_64bits(activity_id, GUID_SIZE);
	if (is_start) {
		ages->first_ns = ages->first_ns ?: time_ns;
		ages->start_count++;
	}
	if (map_get(&ages->unpaired, key))
		free(map_remove(&ages->unpaired, key));
	else if (ages->unpaired.count < MAX_UNPAIRED)
		*(uint64_t *)map_find_or_add(&ages->unpaired, key, sizeof(uint64_t)) = is_start ? time_ns : 0;
}

bool request_ages_have_slow(const struct request_ages *ages, uint64_t now_ns)
{
	uint64_t middle_ns = ages->first_ns / 2 + now_ns / 2, count = 0;
	const uint64_t *start_ns;
	MAP_FOR_EACH(start_ns, &ages->unpaired)
		count += *start_ns && *start_ns < middle_ns;
	return count * 100 > ages->start_count / 2;
}

void request_ages_free(struct request_ages *ages)
{
	map_free_with_values(&ages->unpaired);
}
