// A growing run of bytes, written little-endian. A zeroed struct is an empty buffer.
#pragma once
#include <stdint.h>
#include <string.h>

#include "base/alloc.h"

struct buffer {
	uint8_t *data;
	size_t size;
	size_t capacity;
};

// Frees the bytes and leaves an empty buffer. Also serves as a CLEANUP guard.
static inline void buffer_free(struct buffer *b)
{
	free(b->data);
	*b = (struct buffer){ 0 };
}

// Returns the end of the data, with room for `size` more bytes behind it.
static inline uint8_t *buffer_reserve(struct buffer *b, size_t size)
{
	if (__builtin_expect(!b->data || size > b->capacity - b->size, 0))
		b->data = array_reserve(b->data, &b->capacity, b->size + size, 1);
	return b->data + b->size;
}

// Adds `size` bytes for the caller to fill.
static inline uint8_t *buffer_extend(struct buffer *b, size_t size)
{
	uint8_t *start = buffer_reserve(b, size);
	b->size += size;
	return start;
}

static inline void buffer_put(struct buffer *b, const void *bytes, size_t size)
{
	if (size)
		memcpy(buffer_extend(b, size), bytes, size);
}

static inline void buffer_u8(struct buffer *b, uint8_t value)
{
	buffer_put(b, &value, sizeof(value));
}

static inline void buffer_u16(struct buffer *b, uint16_t value)
{
	buffer_put(b, &value, sizeof(value));
}

static inline void buffer_u32(struct buffer *b, uint32_t value)
{
	buffer_put(b, &value, sizeof(value));
}

static inline void buffer_u64(struct buffer *b, uint64_t value)
{
	buffer_put(b, &value, sizeof(value));
}

#define VARINT_MAX_SIZE 10

// Writes ULEB128 and returns the byte after it.
static inline uint8_t *varint_put(uint8_t *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*out++ = value | 0x80;
	*out++ = value;
	return out;
}

static inline void buffer_varint(struct buffer *b, uint64_t value)
{
	uint8_t *end = varint_put(buffer_reserve(b, VARINT_MAX_SIZE), value);
	b->size = end - b->data;
}

// Adds text without its final zero.
static inline void buffer_text(struct buffer *b, const char *text)
{
	buffer_put(b, text, strlen(text));
}

// The data as a C string, valid until the buffer next changes. The zero is not counted in the size.
static inline char *buffer_string(struct buffer *b)
{
	*buffer_reserve(b, 1) = '\0';
	return (char *)b->data;
}

// Sets `text` to each string in turn of a buffer in which each has its final zero.
#define BUFFER_FOR_EACH_STRING(text, b)                                                                     \
	for (size_t text##_at = 0; text##_at < (b)->size && ((text) = (const char *)(b)->data + text##_at); \
	     text##_at += strlen(text) + 1)

PRINTF(2, 3) void buffer_printf(struct buffer *b, const char *format, ...);
// Removes the first `size` bytes.
void buffer_consume(struct buffer *b, size_t size);
