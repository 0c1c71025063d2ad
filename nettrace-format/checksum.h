// The body of a BLOCK_CHECKSUM.
#pragma once
#include <stdint.h>
#include <xxhash.h>

// `word` is the block's first: its kind and its size.
static inline uint32_t block_checksum(uint32_t word, const void *body, size_t size)
{
	return XXH3_64bits_withSeed(body, size, word);
}
