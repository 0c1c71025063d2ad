// Seeded randomness for property tests. A failure repeats with the same TEST_SEED.
#pragma once
#include <stdint.h>
#include <stdlib.h>

struct random {
	unsigned short state[3];
};

static inline struct random random_from_seed(void)
{
	const char *text = getenv("TEST_SEED");
	uint64_t seed = text ? strtoull(text, NULL, 10) : 1;
	return (struct random){ { seed, seed >> 16, seed >> 32 } };
}

static inline uint64_t random_below(struct random *random, uint64_t limit)
{
	return ((uint64_t)nrand48(random->state) << 31 | nrand48(random->state)) % limit;
}
