// Both tables are in the runtime's "native format": a sparse array, and a hash table.
#include "symbolize/r2r_entry_points.h"

#define BLOCK_SIZE 16
#define MAX_ROW 0xffffff
#define MAX_SIGNATURE_SIZE 4096
#define MAX_SHARING 8 // Bounds the work when entries are made to point at the same long signature.

enum signature_flag {
	HAS_METHOD_ARGUMENTS = 0x04,
	ROW_IS_SLOT = 0x08,
	ROW_IS_MEMBER_REF = 0x10,
	HAS_CONSTRAINT = 0x20,
	HAS_OWNER = 0x40,
	HAS_MODULE = 0x80,
};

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

uint32_t r2r_read_unsigned(struct cursor *c)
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

static void mark_entry_point(struct cursor c, r2r_entry entry, r2r_entry *entries, size_t function_count)
{
	uint32_t value = r2r_read_unsigned(&c);
	uint32_t function = value >> (value & 1 ? 2 : 1); // The low bit says that fix-ups follow.
	if (!c.overrun && function < function_count && entries[function] == R2R_ENTRY_NONE)
		entries[function] = entry;
}

// Descends a block's binary tree to one of its elements.
static bool find_in_block(struct cursor *c, uint32_t index)
{
	for (uint32_t bit = BLOCK_SIZE / 2; bit; bit /= 2) {
		struct cursor node = *c;
		uint32_t value = r2r_read_unsigned(c);
		if ((index & bit) && (value & 2))
			*c = cursor_at(node, value >> 2);
		else if ((index & bit) || !(value & 1))
			return (value & 3) == 0 && value >> 2 == index; // A block's only element.
	}
	return true;
}

bool r2r_array_find(struct cursor table, uint32_t index, struct cursor *ret)
{
	uint32_t header = r2r_read_unsigned(&table);
	*ret = cursor_at(table, read_slot(table, index / BLOCK_SIZE, header & 3));
	return index < header >> 2 && find_in_block(ret, index % BLOCK_SIZE) && !ret->overrun;
}

void r2r_mark_methods(struct cursor table, uint32_t module, r2r_entry *entries, size_t function_count)
{
	struct cursor c = table;
	uint32_t header = r2r_read_unsigned(&c);
	uint64_t count = MIN(MIN(header >> 2, MAX_ROW), table.left * BLOCK_SIZE);
	for (uint32_t i = 0; i < count; i++)
		if (r2r_array_find(table, i, &c))
			mark_entry_point(c, (r2r_entry)module << R2R_ENTRY_MODULE_SHIFT | (i + 1), entries,
					 function_count);
}

bool r2r_instantiation_parse(struct cursor *c, const struct r2r_modules *modules, struct r2r_instantiation *ret)
{
	uint32_t flags = cli_read_number(c);
	const struct r2r_module *context = r2r_modules_get(modules, flags & HAS_MODULE ? cli_read_number(c) : 0);
	*ret = (struct r2r_instantiation){ .module = context, .context = context ? context->metadata : NULL };
	if (flags & HAS_OWNER) {
		ret->owner = *c;
		if (!(flags & HAS_MODULE))
			ret->module = cli_module_of_type(modules, *c);
		cli_skip_type(c);
	}
	ret->method.table = flags & ROW_IS_MEMBER_REF ? CLI_MEMBER_REF : CLI_METHOD_DEF;
	ret->method.row = cli_read_number(c);
	if (flags & ROW_IS_SLOT)
		ret->module = NULL;
	for (uint32_t count = flags & HAS_METHOD_ARGUMENTS ? cli_read_number(c) : 0; count && !c->overrun; count--)
		cli_skip_type(c);
	if (flags & HAS_CONSTRAINT)
		cli_skip_type(c);
	return !c->overrun;
}

void r2r_mark_instantiations(struct cursor table, r2r_entry *entries, size_t function_count)
{
	struct cursor slots = table;
	uint8_t header = cursor_u8(&slots);
	uint32_t first = read_slot(slots, 0, header & 3);
	uint32_t end = read_slot(slots, UINT64_C(1) << MIN(header >> 2, 31), header & 3);
	struct cursor items = cursor_at(slots, first);
	items = cursor_split(&items, end - first);
	for (int64_t budget = table.left * MAX_SHARING; items.left && !items.overrun && budget > 0;) {
		cursor_skip(&items, 1); // The hash's low byte.
		int64_t at = items.pos - table.pos;
		at += read_signed(&items);
		struct cursor c = cursor_at(table, at);
		c.left = MIN(c.left, MAX_SIGNATURE_SIZE);
		budget -= c.left;
		struct r2r_instantiation instantiation;
		if (r2r_instantiation_parse(&c, NULL, &instantiation))
			mark_entry_point(c, R2R_ENTRY_INSTANTIATION | at, entries, function_count);
		budget += c.left;
	}
}
