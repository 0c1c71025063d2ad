// A path is a run of nibbles, high one first. 1 to 10 stand for themselves, and 12 to 15 announce a number of 1 to 4
// bytes, which begins at the next whole byte. 11 precedes a number that stands for the rest of a path that is too long.
// 0 ends the path, but .NET 8 and 9 also leave a zero byte behind some numbers.
#include "events/activity_path.h"

#include <string.h>
#include <xxhash.h>

#define OVERFLOW_PREFIX 11

struct activity_path activity_path_of(const uint8_t *id)
{
	struct activity_path path = { 0 };
	if (id)
		memcpy(path.bytes, id, sizeof(path.bytes));
	return path;
}

uint64_t activity_path_key(const struct activity_path *path, uint64_t process_key)
{
	return XXH3_64bits_withSeed(path->bytes, sizeof(path->bytes), process_key);
}

bool activity_path_begins_with(const struct activity_path *path, const struct activity_path *start)
{
	size_t used = ACTIVITY_PATH_SIZE;
	while (used && !start->bytes[used - 1])
		used--;
	if (!used || memcmp(path, start, used - 1) != 0 || memcmp(path, start, sizeof(*path)) == 0)
		return false;
	uint8_t last = start->bytes[used - 1];
	return (path->bytes[used - 1] & (last & 0xf ? 0xff : 0xf0)) == last;
}

size_t activity_path_lineage(const struct activity_path *path, struct activity_path ret[ACTIVITY_PATH_MAX_DEPTH])
{
	size_t count = 0, used = ACTIVITY_PATH_SIZE;
	while (used && !path->bytes[used - 1])
		used--;
	// The first number is the application domain's, which is 1.
	for (size_t at = 1; at < 2 * used;) {
		unsigned nibble = path->bytes[at / 2] >> (at % 2 ? 0 : 4) & 0xf;
		at++;
		if (nibble > OVERFLOW_PREFIX)
			at += at % 2 + 2 * (size_t)(nibble - OVERFLOW_PREFIX);
		if (!nibble || nibble == OVERFLOW_PREFIX || at >= 2 * used)
			continue;
		struct activity_path *ancestor = &ret[count];
		*ancestor = (struct activity_path){ 0 };
		memcpy(ancestor->bytes, path->bytes, at / 2);
		ancestor->bytes[at / 2] = at % 2 ? path->bytes[at / 2] & 0xf0 : 0;
		count += memcmp(ancestor, path, sizeof(*path)) != 0;
	}
	if (used)
		ret[count++] = *path;
	return count;
}
