// Both tables are in the runtime's "native format": a sparse array, and a hash table.
#include "symbolize/r2r_entry_points.h"

#include "image/native_format.h"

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

static void mark_entry_point(struct cursor c, r2r_entry entry, r2r_entry *entries, size_t function_count)
{
	uint32_t value = native_read_unsigned(&c);
	uint32_t function = value >> (value & 1 ? 2 : 1); // The low bit says that fix-ups follow.
	if (!c.overrun && function < function_count && entries[function] == R2R_ENTRY_NONE)
		entries[function] = entry;
}

void r2r_mark_methods(struct cursor table, uint32_t module, r2r_entry *entries, size_t function_count)
{
	struct cursor c = table;
	uint32_t header = native_read_unsigned(&c);
	uint64_t count = MIN(MIN(header >> 2, MAX_ROW), table.left * NATIVE_ARRAY_BLOCK_SIZE);
	for (uint32_t i = 0; i < count; i++)
		if (native_array_find(table, i, &c))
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
	struct native_entries items = native_hashtable_entries(table);
	struct cursor c;
	for (int64_t budget = table.left * MAX_SHARING; budget > 0 && native_entries_next(&items, &c);) {
		size_t at = c.pos - table.pos;
		c.left = MIN(c.left, MAX_SIGNATURE_SIZE);
		budget -= c.left;
		struct r2r_instantiation instantiation;
		if (r2r_instantiation_parse(&c, NULL, &instantiation))
			mark_entry_point(c, R2R_ENTRY_INSTANTIATION | at, entries, function_count);
		budget += c.left;
	}
}
