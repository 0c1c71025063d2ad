#include "image/native_format.h"

#include "base/macros.h"

// The count of low 1 bits in the first byte is the count of further bytes. *bits is the width of the value.
static uint32_t read_bits(struct cursor *c, unsigned *bits)
{
	uint32_t first = cursor_u8(c);
	unsigned more = __builtin_ctz(~first);
	if (more >= 4) {
		*bits = 32;
		return cursor_u32(c);
	}
	*bits = 7 * (more + 1);
	return (first | cursor_uint(c, more) << 8) >> (more + 1);
}

uint32_t native_read_unsigned(struct cursor *c)
{
	unsigned bits;
	return read_bits(c, &bits);
}

static int32_t read_signed(struct cursor *c)
{
	unsigned bits;
	uint32_t value = read_bits(c, &bits);
	return (int32_t)(value << (32 - bits)) >> (32 - bits);
}

static uint32_t read_slot(struct cursor slots, uint64_t index, unsigned width_code)
{
	size_t width = 1U << MIN(width_code, 2);
	slots = cursor_at(slots, index * width);
	return cursor_uint(&slots, width);
}

// Descends a block's binary tree to one of its elements.
static bool find_in_block(struct cursor *c, uint32_t index)
{
	for (uint32_t bit = NATIVE_ARRAY_BLOCK_SIZE / 2; bit; bit /= 2) {
		struct cursor node = *c;
		uint32_t value = native_read_unsigned(c);
		if ((index & bit) && (value & 2))
			*c = cursor_at(node, value >> 2);
		else if ((index & bit) || !(value & 1))
			return (value & 3) == 0 && value >> 2 == index; // A block's only element.
	}
	return true;
}

bool native_array_find(struct cursor table, uint32_t index, struct cursor *ret)
{
	uint32_t header = native_read_unsigned(&table);
	*ret = cursor_at(table, read_slot(table, index / NATIVE_ARRAY_BLOCK_SIZE, header & 3));
	return index < header >> 2 && find_in_block(ret, index % NATIVE_ARRAY_BLOCK_SIZE) && !ret->overrun;
}

struct native_entries native_hashtable_entries(struct cursor table)
{
	struct cursor slots = table;
	uint8_t header = cursor_u8(&slots);
	uint32_t first = read_slot(slots, 0, header & 3);
	uint32_t end = read_slot(slots, UINT64_C(1) << MIN(header >> 2, 31), header & 3);
	struct cursor items = cursor_at(slots, first);
	return (struct native_entries){ table, cursor_split(&items, end - first) };
}

bool native_entries_next(struct native_entries *entries, struct cursor *ret)
{
	cursor_skip(&entries->items, 1); // The hash's low byte.
	if (entries->items.overrun)
		return false;
	int64_t at = entries->items.pos - entries->table.pos;
	*ret = cursor_at(entries->table, at + read_signed(&entries->items));
	return !entries->items.overrun;
}
