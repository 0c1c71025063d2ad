// Bounds-checked reading of untrusted bytes, all little-endian. After an overrun every later read gives 0 or NULL, so a
// parser reads like its format and checks `overrun` once, before it uses any value.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *pos;
	size_t left;
	bool overrun;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	return (struct cursor){ .pos = bytes ? bytes : (const void *)"", .left = size };
}

static inline const uint8_t *cursor_take(struct cursor *c, uint64_t count, size_t item_size)
{
	uint64_t size;
	if (c->overrun || __builtin_mul_overflow(count, item_size, &size) || size > c->left) {
		c->overrun = true;
		return NULL;
	}
	const uint8_t *start = c->pos;
	c->pos += size;
	c->left -= size;
	return start;
}

static inline void cursor_skip(struct cursor *c, uint64_t size)
{
	cursor_take(c, size, 1);
}

// Takes the next `size` bytes as a cursor of their own.
static inline struct cursor cursor_split(struct cursor *c, uint64_t size)
{
	const uint8_t *start = cursor_take(c, size, 1);
	return (struct cursor){ start ?: (const uint8_t *)"", start ? size : 0, !start };
}

// A copy of c, moved on by `offset` bytes.
static inline struct cursor cursor_at(struct cursor c, uint64_t offset)
{
	cursor_skip(&c, offset);
	return c;
}

static inline uint64_t cursor_uint(struct cursor *c, size_t size)
{
	uint64_t value = 0;
	const uint8_t *bytes = cursor_take(c, size, 1);
	if (bytes)
		memcpy(&value, bytes, size);
	return value;
}

static inline uint8_t cursor_u8(struct cursor *c)
{
	return cursor_uint(c, 1);
}

static inline uint16_t cursor_u16(struct cursor *c)
{
	return cursor_uint(c, 2);
}

static inline uint32_t cursor_u32(struct cursor *c)
{
	return cursor_uint(c, 4);
}

static inline uint64_t cursor_u64(struct cursor *c)
{
	return cursor_uint(c, 8);
}

// ULEB128 of at most ten bytes.
static inline uint64_t cursor_varint(struct cursor *c)
{
	uint64_t value = 0;
	if (!c->overrun && c->left >= 3) { // Most are so short, and need no further check.
		const uint8_t *at = c->pos;
		size_t size = at[0] < 0x80 ? 1 : at[1] < 0x80 ? 2 : at[2] < 0x80 ? 3 : 0;
		if (size) {
			c->pos += size;
			c->left -= size;
			return size == 1 ? at[0]
					 : (at[0] & 0x7f) | (size == 2 ? at[1] : (at[1] & 0x7f) | at[2] << 7) << 7;
		}
	}
	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = cursor_u8(c);
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value;
	}
	c->overrun = true;
	return 0;
}

// Text that ends in a zero byte; "" after an overrun.
static inline const char *cursor_string(struct cursor *c)
{
	const uint8_t *text = cursor_take(c, c->pos ? strnlen((const char *)c->pos, c->left) + 1 : 1, 1);
	return text ? (const char *)text : "";
}

// UTF-16 that ends in a zero unit. Returns its bytes without that unit.
static inline struct cursor cursor_utf16z(struct cursor *c)
{
	size_t size = 0;
	// Eight units at a time, while none of them is zero.
	for (uint16_t __attribute__((vector_size(16))) units; size + sizeof(units) <= c->left; size += sizeof(units)) {
		memcpy(&units, c->pos + size, sizeof(units));
		uint64_t __attribute__((vector_size(16))) zeros = (typeof(zeros))(units == 0);
		if (zeros[0] | zeros[1]) {
			size += zeros[0] ? (size_t)__builtin_ctzll(zeros[0]) / 8
					 : 8 + (size_t)__builtin_ctzll(zeros[1]) / 8;
			break;
		}
	}
	while (size + 1 < c->left && (c->pos[size] || c->pos[size + 1]))
		size += 2;
	struct cursor text = cursor_split(c, size);
	cursor_skip(c, 2);
	return text;
}
