#include "dotnet/request_ages.h"

#include <xxhash.h>

void request_ages_add(struct request_ages *ages, const uint8_t activity_id[GUID_SIZE], bool is_start, uint64_t time_ns)
{
	uint64_t key = XXH3_64bits(activity_id, GUID_SIZE);
	typeof(*ages->slots) *slot = &ages->slots[key % REQUEST_AGES_SIZE];
	ages->start_count += is_start;
	if (is_start && !slot->start_ns) {
		slot->key = key;
		slot->start_ns = time_ns;
		ages->first_ns = ages->first_ns ?: time_ns;
		ages->followed_count++;
	} else if (!is_start && slot->key == key) {
		slot->start_ns = 0;
	}
}

bool request_ages_have_slow(const struct request_ages *ages, uint64_t now_ns)
{
	uint64_t middle_ns = ages->first_ns / 2 + now_ns / 2, count = 0;
	for (size_t i = 0; i < REQUEST_AGES_SIZE; i++)
		count += ages->slots[i].start_ns && ages->slots[i].start_ns < middle_ns;
	return count * 100 > ages->followed_count / 2;
}
