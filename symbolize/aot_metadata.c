// The metadata is a heap of records, each a run of numbers in the native format. A field that can refer to only one
// kind of record holds an offset; any other holds a handle, which has the kind too. See SchemaDef.cs in dotnet/runtime.
#include "symbolize/aot_metadata.h"

#include <ctype.h>

#include "base/buffer.h"
#include "base/macros.h"
#include "base/map.h"
#include "base/memory_budget.h"
#include "image/native_format.h"

#define METADATA_SIGNATURE 0xdeaddffd
#define MAX_NAME_SIZE 2048
#define MAX_DEPTH 32
#define MAX_ENTRIES (1 << 20)	  // Of each map.
#define MAX_LIST_ITEMS (16 << 20) // Of all lists together, which can be made to overlap.
#define SEVERAL_OWNERS UINT32_MAX

enum record_kind {
	NAMESPACE_DEFINITION = 0x2f,
	NAMESPACE_REFERENCE = 0x30,
	SCOPE_DEFINITION = 0x38,
	SCOPE_REFERENCE = 0x39,
	TYPE_DEFINITION = 0x3a,
	TYPE_INSTANTIATION = 0x3c,
	TYPE_REFERENCE = 0x3d,
	TYPE_SPECIFICATION = 0x3e,
};

// What follows in an entry of the stack trace map. The rest is as in the entry before.
enum stack_trace_flag {
	NEW_OWNER = 0x01,
	NEW_NAME = 0x02,
	NEW_SIGNATURE = 0x04,
	NEW_GENERIC_SIGNATURE = 0x08,
	IS_HIDDEN = 0x10, // From exceptions' stack traces.
};

enum invoke_flag {
	HAS_METADATA = 0x04,
	HAS_ENTRY_POINT = 0x20,
};

struct aot_format {
	uint16_t major_version, minor_version;
	uint8_t kind_bits;    // Of a handle.
	uint8_t invoke_flags; // Those of an entry that has a name and code.
};

static const struct aot_format formats[] = {
	{ 9, 1, 8, HAS_ENTRY_POINT | HAS_METADATA },  // .NET 8
	{ 10, 1, 8, HAS_ENTRY_POINT | HAS_METADATA }, // .NET 9
	{ 16, 0, 7, HAS_ENTRY_POINT },		      // .NET 10
};

struct record_handle {
	uint32_t kind, offset;
};

struct type_definition {
	uint32_t name_space, name, enclosing_type;
	struct cursor lists; // Nested types, methods, fields, properties, events, generic parameters.
};

struct aot_reader {
	const struct aot_tables *tables;
	const struct aot_format *format;
	aot_method_fn *found;
	void *context;
	struct buffer name;
	size_t list_items;
	struct map type_by_fixup, generic_type_by_method; // The values are offsets.
};

static struct cursor record_at(const struct aot_reader *reader, uint32_t offset)
{
	return cursor_at(reader->tables->bytes[AOT_METADATA], offset);
}

static struct record_handle read_handle(const struct aot_reader *reader, struct cursor *c)
{
	uint32_t value = native_read_unsigned(c), bits = reader->format->kind_bits;
	return (struct record_handle){ value & ((1U << bits) - 1), value >> bits };
}

// Outside the metadata, a handle has its kind in the high bits.
static struct record_handle handle_of_token(const struct aot_reader *reader, uint32_t token)
{
	uint32_t bits = 32 - reader->format->kind_bits;
	return (struct record_handle){ token >> bits, token & ((1U << bits) - 1) };
}

static void skip_numbers(struct cursor *c, uint32_t count)
{
	for (; count && !c->overrun; count--)
		native_read_unsigned(c);
}

// Overrun if it is malformed. Offset 0 stands for no text.
static struct cursor text_at(const struct aot_reader *reader, uint32_t offset)
{
	struct cursor c = record_at(reader, offset);
	struct cursor text = cursor_split(&c, offset ? native_read_unsigned(&c) : 0);
	text.overrun |= text.left > MAX_NAME_SIZE || memchr(text.pos, '\0', text.left);
	return text;
}

// Characters for which is_kept is false become underscores.
static bool put_text(struct aot_reader *reader, struct cursor text, int (*is_kept)(int))
{
	if (text.overrun || !text.left || reader->name.size + text.left > MAX_NAME_SIZE)
		return false;
	for (size_t i = 0; i < text.left; i++)
		buffer_u8(&reader->name, text.pos[i] >= 0x80 || is_kept(text.pos[i]) ? text.pos[i] : '_');
	return true;
}

static int fits_assembly(int character)
{
	return isgraph(character) && character != ']';
}

static struct type_definition type_definition_at(const struct aot_reader *reader, uint32_t offset)
{
	struct type_definition type = { .lists = record_at(reader, offset) };
	skip_numbers(&type.lists, 2); // Flags and base type.
	type.name_space = native_read_unsigned(&type.lists);
	type.name = native_read_unsigned(&type.lists);
	skip_numbers(&type.lists, 2); // Size and packing.
	type.enclosing_type = native_read_unsigned(&type.lists);
	return type;
}

// Writes "[Assembly] ", and "Outer.Inner." for a namespace.
static bool put_namespace(struct aot_reader *reader, struct record_handle handle, unsigned depth)
{
	struct cursor c = record_at(reader, handle.offset);
	struct record_handle parent = read_handle(reader, &c); // A scope has its flags here.
	struct cursor name = text_at(reader, native_read_unsigned(&c));
	if (c.overrun || name.overrun || depth == MAX_DEPTH)
		return false;
	if (handle.kind == SCOPE_DEFINITION || handle.kind == SCOPE_REFERENCE) {
		buffer_text(&reader->name, "[");
		bool is_valid = put_text(reader, name, fits_assembly);
		buffer_text(&reader->name, "] ");
		return is_valid;
	}
	if ((handle.kind != NAMESPACE_DEFINITION && handle.kind != NAMESPACE_REFERENCE) ||
	    !put_namespace(reader, parent, depth + 1))
		return false;
	if (!name.left)
		return true;
	bool is_valid = put_text(reader, name, isprint);
	buffer_text(&reader->name, ".");
	return is_valid;
}

// An instantiation's arguments are left out: they are only the names of the type's parameters.
static bool put_type(struct aot_reader *reader, struct record_handle handle, unsigned depth)
{
	struct cursor c = record_at(reader, handle.offset);
	struct record_handle parent;
	uint32_t name;
	if (depth == MAX_DEPTH)
		return false;
	switch (handle.kind) {
	case TYPE_SPECIFICATION:
	case TYPE_INSTANTIATION:
		return put_type(reader, read_handle(reader, &c), depth + 1);
	case TYPE_REFERENCE:
		parent = read_handle(reader, &c);
		name = native_read_unsigned(&c);
		break;
	case TYPE_DEFINITION: {
		struct type_definition type = type_definition_at(reader, handle.offset);
		parent = type.enclosing_type ? (struct record_handle){ TYPE_DEFINITION, type.enclosing_type }
					     : (struct record_handle){ NAMESPACE_DEFINITION, type.name_space };
		name = type.name;
		c = type.lists;
		break;
	}
	default:
		return false;
	}
	bool is_nested = parent.kind == handle.kind;
	if (c.overrun || !(is_nested ? put_type : put_namespace)(reader, parent, depth + 1))
		return false;
	buffer_text(&reader->name, is_nested ? "+" : "");
	return put_text(reader, text_at(reader, name), isprint);
}

static void report_method(struct aot_reader *reader, uint64_t vaddr, struct record_handle owner, uint32_t name_offset)
{
	struct cursor name = text_at(reader, name_offset);
	reader->name.size = 0;
	if (name.overrun || !name.left || !put_type(reader, owner, 0))
		return;
	buffer_text(&reader->name, ".");
	// The dots in "System.IDisposable.Dispose" would make the interface look like the method's type.
	bool has_interface = name.pos[0] != '<' && memchr(name.pos + 1, '.', name.left - 1);
	if (put_text(reader, name, has_interface ? isalnum : isprint))
		reader->found(reader->context, vaddr, cursor_over(reader->name.data, reader->name.size));
}

static uint64_t read_pointer(const struct aot_reader *reader, enum aot_table table, struct cursor *c)
{
	uint64_t vaddr = reader->tables->vaddrs[table] + (c->pos - reader->tables->bytes[table].pos);
	return vaddr + (int32_t)cursor_u32(c);
}

static void read_stack_trace_map(struct aot_reader *reader)
{
	struct cursor c = reader->tables->bytes[AOT_STACK_TRACE_MAP];
	struct record_handle owner = { 0 };
	uint32_t name = 0, count = cursor_u32(&c);
	for (count = MIN(count, MAX_ENTRIES); count; count--) {
		uint8_t flags = cursor_u8(&c);
		if (flags & NEW_OWNER)
			owner = handle_of_token(reader, cursor_u32(&c));
		if (flags & NEW_NAME)
			name = native_read_unsigned(&c);
		skip_numbers(&c, (flags & NEW_SIGNATURE ? 1 : 0) + (flags & NEW_GENERIC_SIGNATURE ? 2 : 0));
		uint64_t vaddr = read_pointer(reader, AOT_STACK_TRACE_MAP, &c);
		if (c.overrun || flags >= 2 * IS_HIDDEN)
			return;
		report_method(reader, vaddr, owner, name);
	}
}

static uint32_t offset_in(const struct map *map, uint32_t key)
{
	return (uintptr_t)map_get(map, key);
}

// Returns a cursor at the list's count, and moves past its items.
static struct cursor take_list(struct aot_reader *reader, struct cursor *c)
{
	struct cursor list = *c;
	uint32_t count = native_read_unsigned(c);
	reader->list_items += count;
	c->overrun |= reader->list_items > MAX_LIST_ITEMS;
	skip_numbers(c, count);
	return list;
}

// A map doubles, so the memory limit is looked at whenever its count has doubled.
static bool may_grow(const struct map *map)
{
	bool has_doubled = !(map->count & (map->count - 1));
	return map->count < MAX_ENTRIES &&
	       (!has_doubled || memory_has_room_for_table(2 * map->capacity * sizeof(*map->slots)));
}

// Types share the record of a method that has the same name and signature in each. False if the type is malformed.
static bool add_generic_methods(struct aot_reader *reader, uint32_t type)
{
	struct cursor c = type_definition_at(reader, type).lists;
	take_list(reader, &c);
	struct cursor methods = take_list(reader, &c);
	for (int i = 0; i < 3; i++)
		take_list(reader, &c);
	bool is_generic = native_read_unsigned(&c);
	struct map *owners = &reader->generic_type_by_method;
	for (uint32_t count = is_generic ? native_read_unsigned(&methods) : 0; count; count--) {
		uint32_t method = native_read_unsigned(&methods), other = offset_in(owners, method);
		if (!may_grow(owners))
			return false;
		map_put(owners, method, (void *)(uintptr_t)(other && other != type ? SEVERAL_OWNERS : type));
	}
	return !c.overrun;
}

// False unless all of it was read: with a type missing, its methods could be taken for another's.
static bool read_type_map(struct aot_reader *reader)
{
	struct native_entries entries = native_hashtable_entries(reader->tables->bytes[AOT_TYPE_MAP]);
	size_t count = 0;
	for (struct cursor c; native_entries_next(&entries, &c); count++) {
		uint32_t fixup = native_read_unsigned(&c);
		struct record_handle type = handle_of_token(reader, native_read_unsigned(&c));
		if (c.overrun || count == MAX_ENTRIES || !may_grow(&reader->type_by_fixup))
			return false;
		if (type.kind != TYPE_DEFINITION || !type.offset)
			continue;
		map_put(&reader->type_by_fixup, fixup, (void *)(uintptr_t)type.offset);
		if (!add_generic_methods(reader, type.offset))
			return false;
	}
	return true;
}

// An entry gives its method's type as a run-time structure. The type map has those of all types but instantiations, for
// which the one generic type that has such a method is taken.
static void read_invoke_map(struct aot_reader *reader)
{
	struct native_entries entries = native_hashtable_entries(reader->tables->bytes[AOT_INVOKE_MAP]);
	struct cursor c;
	for (size_t count = 0; count < MAX_ENTRIES && native_entries_next(&entries, &c); count++) {
		if (~native_read_unsigned(&c) & reader->format->invoke_flags)
			continue;
		uint32_t method = native_read_unsigned(&c);
		uint32_t type = offset_in(&reader->type_by_fixup, native_read_unsigned(&c))
					?: offset_in(&reader->generic_type_by_method, method);
		struct cursor fixup =
			cursor_at(reader->tables->bytes[AOT_FIXUPS], native_read_unsigned(&c) * sizeof(uint32_t));
		uint64_t vaddr = read_pointer(reader, AOT_FIXUPS, &fixup);
		struct cursor record = record_at(reader, method);
		skip_numbers(&record, 2); // Two sets of flags.
		uint32_t name = native_read_unsigned(&record);
		if (!c.overrun && !fixup.overrun && !record.overrun && type && type != SEVERAL_OWNERS)
			report_method(reader, vaddr, (struct record_handle){ TYPE_DEFINITION, type }, name);
	}
}

void aot_metadata_list_methods(const struct aot_tables *tables, aot_method_fn *found, void *context)
{
	struct aot_reader reader = { .tables = tables, .found = found, .context = context };
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (formats[i].major_version == tables->major_version &&
		    formats[i].minor_version == tables->minor_version)
			reader.format = &formats[i];
	struct cursor metadata = tables->bytes[AOT_METADATA];
	if (!reader.format || cursor_u32(&metadata) != METADATA_SIGNATURE)
		return;
	read_stack_trace_map(&reader);
	if (read_type_map(&reader))
		read_invoke_map(&reader);
	buffer_free(&reader.name);
	map_free(&reader.type_by_fixup);
	map_free(&reader.generic_type_by_method);
}
