#include "image/cli_metadata.h"

#include "nettrace-format/schema.h"

#define ROOT_MAGIC 0x424a5342
#define ROOT_MAX_SIZE 1024
#define TABLE_BITS 64
#define TABLES_HEADER_MAX_SIZE (24 + TABLE_BITS * 4 + 4)
#define HAS_EXTRA_WORD 0x40
#define MAX_GUIDS 16 // Compilers write one.
#define MAX_NESTING 32
#define MAX_COLUMNS 9
#define MAX_ROWS 0xffffff

// What a column holds. Values below TABLE_BITS + 1 are made by ROW_OF; 0 ends a row.
#define ROW_OF(table) ((table) + 1)
enum column_kind {
	U16 = TABLE_BITS + 1,
	U32,
	STRING,
	GUID,
	BLOB,
	FIELD_MARSHAL,
	SEMANTICS,
	METHOD,
	FORWARDED,
	SCOPE,
	TYPE,
	CONSTANT,
	SECURITY,
	IMPLEMENTATION,
	MEMBER_PARENT,
	ATTRIBUTE_TYPE,
	ATTRIBUTE_PARENT,
	COLUMN_KIND_COUNT,
};

// A coded index is a row number and a tag that picks one of several tables.
static const struct {
	uint8_t tag_bits;
	uint8_t table_count;
	uint8_t tables[22];
} coded_indexes[COLUMN_KIND_COUNT] = {
	[FIELD_MARSHAL] = { 1, 2, { 0x04, 0x08 } },
	[SEMANTICS] = { 1, 2, { 0x14, 0x17 } },
	[METHOD] = { 1, 2, { 0x06, 0x0a } },
	[FORWARDED] = { 1, 2, { 0x04, 0x06 } },
	[SCOPE] = { 2, 4, { 0x00, 0x1a, 0x23, 0x01 } },
	[TYPE] = { 2, 3, { 0x02, 0x01, 0x1b } },
	[CONSTANT] = { 2, 3, { 0x04, 0x08, 0x17 } },
	[SECURITY] = { 2, 3, { 0x02, 0x06, 0x20 } },
	[IMPLEMENTATION] = { 2, 3, { 0x26, 0x23, 0x27 } },
	[MEMBER_PARENT] = { 3, 5, { 0x02, 0x01, 0x1a, 0x06, 0x1b } },
	[ATTRIBUTE_TYPE] = { 3, 2, { 0x06, 0x0a } },
	[ATTRIBUTE_PARENT] = { 5, 22, { 0x00, 0x01, 0x02, 0x04, 0x06, 0x08, 0x09, 0x0a, 0x0e, 0x11, 0x14,
					0x17, 0x1a, 0x1b, 0x20, 0x23, 0x26, 0x27, 0x28, 0x2a, 0x2b, 0x2c } },
};

// Tables follow each other without a directory, so finding one takes the shape of all before it.
static const uint8_t schema[CLI_TABLE_COUNT][MAX_COLUMNS] = {
	[CLI_MODULE] = { U16, STRING, GUID, GUID, GUID },
	[CLI_TYPE_REF] = { SCOPE, STRING, STRING },
	[CLI_TYPE_DEF] = { U32, STRING, STRING, TYPE, ROW_OF(0x04), ROW_OF(0x06) },
	[0x03] = { ROW_OF(0x04) }, // FieldPtr
	[CLI_FIELD] = { U16, STRING, BLOB },
	[0x05] = { ROW_OF(0x06) }, // MethodPtr
	[CLI_METHOD_DEF] = { U32, U16, U16, STRING, BLOB, ROW_OF(0x08) },
	[0x07] = { ROW_OF(0x08) },	 // ParamPtr
	[0x08] = { U16, U16, STRING },	 // Param
	[0x09] = { ROW_OF(0x02), TYPE }, // InterfaceImpl
	[CLI_MEMBER_REF] = { MEMBER_PARENT, STRING, BLOB },
	[0x0b] = { U16, CONSTANT, BLOB },		     // Constant
	[0x0c] = { ATTRIBUTE_PARENT, ATTRIBUTE_TYPE, BLOB }, // CustomAttribute
	[0x0d] = { FIELD_MARSHAL, BLOB },		     // FieldMarshal
	[0x0e] = { U16, SECURITY, BLOB },		     // DeclSecurity
	[0x0f] = { U16, U32, ROW_OF(0x02) },		     // ClassLayout
	[0x10] = { U32, ROW_OF(0x04) },			     // FieldLayout
	[0x11] = { BLOB },				     // StandAloneSig
	[0x12] = { ROW_OF(0x02), ROW_OF(0x14) },	     // EventMap
	[0x13] = { ROW_OF(0x14) },			     // EventPtr
	[0x14] = { U16, STRING, TYPE },			     // Event
	[0x15] = { ROW_OF(0x02), ROW_OF(0x17) },	     // PropertyMap
	[0x16] = { ROW_OF(0x17) },			     // PropertyPtr
	[0x17] = { U16, STRING, BLOB },			     // Property
	[0x18] = { U16, ROW_OF(0x06), SEMANTICS },	     // MethodSemantics
	[0x19] = { ROW_OF(0x02), METHOD, METHOD },	     // MethodImpl
	[CLI_MODULE_REF] = { STRING },
	[CLI_TYPE_SPEC] = { BLOB },
	[0x1c] = { U16, FORWARDED, STRING, ROW_OF(0x1a) }, // ImplMap
	[0x1d] = { U32, ROW_OF(0x04) },			   // FieldRVA
	[0x1e] = { U32, U32 },				   // EncLog
	[0x1f] = { U32 },				   // EncMap
	[CLI_ASSEMBLY] = { U32, U16, U16, U16, U16, U32, BLOB, STRING, STRING },
	[0x21] = { U32 },	    // AssemblyProcessor
	[0x22] = { U32, U32, U32 }, // AssemblyOS
	[CLI_ASSEMBLY_REF] = { U16, U16, U16, U16, U32, BLOB, STRING, STRING, BLOB },
	[0x24] = { U32, ROW_OF(0x23) },			       // AssemblyRefProcessor
	[0x25] = { U32, U32, U32, ROW_OF(0x23) },	       // AssemblyRefOS
	[0x26] = { U32, STRING, BLOB },			       // File
	[0x27] = { U32, U32, STRING, STRING, IMPLEMENTATION }, // ExportedType
	[0x28] = { U32, U32, STRING, IMPLEMENTATION },	       // ManifestResource
	[CLI_NESTED_CLASS] = { ROW_OF(0x02), ROW_OF(0x02) },
};

// The columns that are read.
enum {
	MODULE_ID = 2,
	TYPE_REF_SCOPE = 0,
	TYPE_NAME = 1,
	TYPE_NAMESPACE = 2,
	TYPE_DEF_FIRST_FIELD = 4,
	TYPE_DEF_FIRST_METHOD = 5,
	FIELD_FLAGS = 0,
	FIELD_NAME = 1,
	FIELD_SIGNATURE = 2,
	METHOD_DEF_RVA = 0,
	METHOD_DEF_NAME = 3,
	METHOD_DEF_SIGNATURE = 4,
	MEMBER_REF_PARENT = 0,
	MEMBER_REF_NAME = 1,
	MEMBER_REF_SIGNATURE = 2,
	MODULE_REF_NAME = 0,
	TYPE_SPEC_SIGNATURE = 0,
	ASSEMBLY_NAME = 7,
	ASSEMBLY_REF_NAME = 6,
	NESTED_INNER = 0,
	NESTED_OUTER = 1,
};

struct metadata_table {
	uint8_t column_at[MAX_COLUMNS + 1]; // The last is the size of a row.
	struct buffer rows;		    // Empty for the tables that names do not need.
};

struct cli_metadata {
	bool has_fields;
	uint8_t wide_heaps;
	uint32_t row_counts[TABLE_BITS];
	struct metadata_table tables[CLI_TABLE_COUNT];
	struct buffer strings;
	struct buffer blobs;
	struct buffer guids;
	struct pe_range literals;
};

static size_t column_size(const struct cli_metadata *metadata, uint8_t kind)
{
	if (!kind)
		return 0;
	if (kind < U16)
		return metadata->row_counts[kind - 1] > UINT16_MAX ? 4 : 2;
	if (kind <= U32)
		return kind == U32 ? 4 : 2;
	if (kind <= BLOB)
		return metadata->wide_heaps >> (kind - STRING) & 1 ? 4 : 2;
	for (size_t i = 0; i < coded_indexes[kind].table_count; i++)
		if (metadata->row_counts[coded_indexes[kind].tables[i]] >> (16 - coded_indexes[kind].tag_bits))
			return 4;
	return 2;
}

static bool is_needed_for_names(unsigned table)
{
	return table == CLI_MODULE || table == CLI_TYPE_REF || table == CLI_TYPE_DEF || table == CLI_METHOD_DEF ||
	       table == CLI_MEMBER_REF || table == CLI_MODULE_REF || table == CLI_TYPE_SPEC || table == CLI_ASSEMBLY ||
	       table == CLI_ASSEMBLY_REF || table == CLI_NESTED_CLASS;
}

static bool read_tables(struct cli_metadata *metadata, const struct pe_file *pe, struct pe_range stream)
{
	CLEANUP(buffer_free) struct buffer header = { 0 };
	if (!pe_file_read(pe, (struct pe_range){ stream.rva, MIN(stream.size, TABLES_HEADER_MAX_SIZE) }, &header))
		return false;
	struct cursor c = cursor_at(pe_bytes(&header), 6); // Reserved, version.
	metadata->wide_heaps = cursor_u16(&c) & 0xff;
	uint64_t present = cursor_u64(&c);
	cursor_skip(&c, 8); // Which tables are sorted.
	for (unsigned i = 0; i < TABLE_BITS; i++)
		if (present >> i & 1 && (metadata->row_counts[i] = cursor_u32(&c)) > MAX_ROWS)
			return false;
	cursor_skip(&c, metadata->wide_heaps & HAS_EXTRA_WORD ? 4 : 0);

	uint32_t at = header.size - c.left;
	for (unsigned i = 0; i < CLI_TABLE_COUNT && !c.overrun; i++) {
		struct metadata_table *table = &metadata->tables[i];
		for (size_t column = 0; column < MAX_COLUMNS; column++)
			table->column_at[column + 1] =
				table->column_at[column] + column_size(metadata, schema[i][column]);
		struct pe_range rows = { stream.rva + at, metadata->row_counts[i] * table->column_at[MAX_COLUMNS] };
		if (rows.size > stream.size - at ||
		    (rows.size && (is_needed_for_names(i) || (i == CLI_FIELD && metadata->has_fields)) &&
		     !pe_file_read(pe, rows, &table->rows)))
			return false;
		at += rows.size;
	}
	return !c.overrun;
}

static bool read_streams(struct cli_metadata *metadata, const struct pe_file *pe, struct pe_range range)
{
	CLEANUP(buffer_free) struct buffer root = { 0 };
	if (!pe_file_read(pe, (struct pe_range){ range.rva, MIN(range.size, ROOT_MAX_SIZE) }, &root))
		return false;
	struct cursor c = pe_bytes(&root);
	uint32_t magic = cursor_u32(&c);
	cursor_skip(&c, 8);		 // Version, reserved.
	cursor_skip(&c, cursor_u32(&c)); // The runtime's version, as text.
	cursor_skip(&c, 2);		 // Flags.
	struct pe_range tables = { 0 }, strings = { 0 }, blobs = { 0 }, guids = { 0 };
	for (unsigned count = cursor_u16(&c); count && !c.overrun; count--) {
		struct pe_range stream = pe_range_parse(&c);
		stream.rva += range.rva;
		const char *name = cursor_string(&c);
		cursor_skip(&c, 3 - strlen(name) % 4);
		if (strcmp(name, "#~") == 0 || strcmp(name, "#-") == 0)
			tables = stream;
		else if (strcmp(name, "#Strings") == 0)
			strings = stream;
		else if (strcmp(name, "#Blob") == 0)
			blobs = stream;
		else if (strcmp(name, "#GUID") == 0)
			guids = stream;
		else if (strcmp(name, "#US") == 0)
			metadata->literals = stream;
	}
	pe_file_read(pe, (struct pe_range){ guids.rva, MIN(guids.size, MAX_GUIDS * GUID_SIZE) }, &metadata->guids);
	return !c.overrun && magic == ROOT_MAGIC && read_tables(metadata, pe, tables) &&
	       pe_file_read(pe, strings, &metadata->strings) &&
	       (!blobs.size || pe_file_read(pe, blobs, &metadata->blobs));
}

static struct cli_metadata *create(const struct pe_file *pe, struct pe_range range, bool has_fields)
{
	struct cli_metadata *metadata = xcalloc(1, sizeof(*metadata));
	metadata->has_fields = has_fields;
	if (read_streams(metadata, pe, range))
		return metadata;
	cli_metadata_destroy(metadata);
	return NULL;
}

struct cli_metadata *cli_metadata_create(const struct pe_file *pe, struct pe_range range)
{
	return create(pe, range, false);
}

struct cli_metadata *cli_metadata_create_with_fields(const struct pe_file *pe, struct pe_range range)
{
	return create(pe, range, true);
}

void cli_metadata_destroy(struct cli_metadata *metadata)
{
	if (!metadata)
		return;
	for (size_t i = 0; i < CLI_TABLE_COUNT; i++)
		buffer_free(&metadata->tables[i].rows);
	buffer_free(&metadata->strings);
	buffer_free(&metadata->blobs);
	buffer_free(&metadata->guids);
	free(metadata);
}

uint32_t cli_read_number(struct cursor *c)
{
	uint8_t first = cursor_u8(c);
	if (!(first & 0x80))
		return first;
	uint32_t value = first & 0x3f;
	for (int more = first & 0x40 ? 3 : 1; more; more--)
		value = value << 8 | cursor_u8(c);
	return value;
}

static struct cli_token decode_coded_index(enum column_kind kind, uint32_t coded)
{
	unsigned bits = coded_indexes[kind].tag_bits;
	unsigned tag = coded & ((1U << bits) - 1);
	return (struct cli_token){ .table = coded_indexes[kind].tables[tag], .row = coded >> bits };
}

struct cli_token cli_read_type_token(struct cursor *c)
{
	return decode_coded_index(TYPE, cli_read_number(c));
}

static bool row_exists(const struct cli_metadata *metadata, struct cli_token token)
{
	return token.row && token.row <= metadata->row_counts[token.table];
}

// Returns 0 if there is no such row.
static uint32_t read_cell(const struct cli_metadata *metadata, struct cli_token token, unsigned column)
{
	const struct metadata_table *table = &metadata->tables[token.table];
	uint64_t row_at = (uint64_t)(token.row - 1) * table->column_at[MAX_COLUMNS];
	struct cursor c = cursor_at(pe_bytes(&table->rows), row_at + table->column_at[column]);
	return cursor_uint(&c, table->column_at[column + 1] - table->column_at[column]);
}

static const char *string_cell(const struct cli_metadata *metadata, struct cli_token token, unsigned column)
{
	struct cursor c = cursor_at(pe_bytes(&metadata->strings), read_cell(metadata, token, column));
	return cursor_string(&c);
}

static struct cursor blob_cell(const struct cli_metadata *metadata, struct cli_token token, unsigned column)
{
	struct cursor c = cursor_at(pe_bytes(&metadata->blobs), read_cell(metadata, token, column));
	return cursor_split(&c, cli_read_number(&c));
}

// The last row whose cell in a sorted column is at most value.
static struct cli_token last_row_at_most(const struct cli_metadata *metadata, enum cli_table table, unsigned column,
					 uint32_t value)
{
	uint32_t low = 0;
	for (uint32_t high = metadata->row_counts[table]; low < high;) {
		uint32_t middle = high - (high - low) / 2;
		if (read_cell(metadata, (struct cli_token){ table, middle }, column) <= value)
			low = middle;
		else
			high = middle - 1;
	}
	return (struct cli_token){ table, low };
}

const char *cli_assembly_name(const struct cli_metadata *metadata)
{
	return string_cell(metadata, (struct cli_token){ CLI_ASSEMBLY, 1 }, ASSEMBLY_NAME);
}

struct pe_range cli_literals_range(const struct cli_metadata *metadata)
{
	return metadata->literals;
}

bool cli_module_has_id(const struct cli_metadata *metadata, const uint8_t *mvid)
{
	uint64_t index = read_cell(metadata, (struct cli_token){ CLI_MODULE, 1 }, MODULE_ID);
	struct cursor c = cursor_at(pe_bytes(&metadata->guids), (index - 1) * GUID_SIZE);
	const uint8_t *own = cursor_take(&c, GUID_SIZE, 1);
	return own && memcmp(own, mvid, GUID_SIZE) == 0;
}

uint32_t cli_reference_count(const struct cli_metadata *metadata)
{
	return metadata->row_counts[CLI_ASSEMBLY_REF];
}

const char *cli_reference_name(const struct cli_metadata *metadata, uint32_t row)
{
	return string_cell(metadata, (struct cli_token){ CLI_ASSEMBLY_REF, row }, ASSEMBLY_REF_NAME);
}

bool cli_type_get(const struct cli_metadata *metadata, struct cli_token token, struct cli_type *ret)
{
	if ((token.table != CLI_TYPE_DEF && token.table != CLI_TYPE_REF) || !row_exists(metadata, token))
		return false;
	*ret = (struct cli_type){ .name = string_cell(metadata, token, TYPE_NAME),
				  .namespace = string_cell(metadata, token, TYPE_NAMESPACE) };
	if (token.table == CLI_TYPE_REF) {
		struct cli_token scope = decode_coded_index(SCOPE, read_cell(metadata, token, TYPE_REF_SCOPE));
		if (scope.table == CLI_TYPE_REF)
			ret->outer = scope;
		return true;
	}
	struct cli_token nesting = last_row_at_most(metadata, CLI_NESTED_CLASS, NESTED_INNER, token.row);
	if (read_cell(metadata, nesting, NESTED_INNER) == token.row)
		ret->outer = (struct cli_token){ CLI_TYPE_DEF, read_cell(metadata, nesting, NESTED_OUTER) };
	return true;
}

struct cli_token cli_generic_type(const struct cli_metadata *metadata, struct cli_token type)
{
	if (type.table != CLI_TYPE_SPEC)
		return type;
	struct cursor c = blob_cell(metadata, type, TYPE_SPEC_SIGNATURE);
	cursor_skip(&c, 2); // That it is an instantiation, and of a class or a value type.
	return cli_read_type_token(&c);
}

const char *cli_type_module_name(const struct cli_metadata *metadata, struct cli_token type)
{
	type = cli_generic_type(metadata, type);
	for (int depth = 0; depth < MAX_NESTING && type.table == CLI_TYPE_REF; depth++)
		type = decode_coded_index(SCOPE, read_cell(metadata, type, TYPE_REF_SCOPE));
	return type.table == CLI_MODULE_REF ? string_cell(metadata, type, MODULE_REF_NAME) : "";
}

bool cli_method_get(const struct cli_metadata *metadata, struct cli_token token, struct cli_method *ret)
{
	if ((token.table != CLI_METHOD_DEF && token.table != CLI_MEMBER_REF) || !row_exists(metadata, token))
		return false;
	if (token.table == CLI_METHOD_DEF)
		*ret = (struct cli_method){ .name = string_cell(metadata, token, METHOD_DEF_NAME),
					    .rva = read_cell(metadata, token, METHOD_DEF_RVA),
					    .signature = blob_cell(metadata, token, METHOD_DEF_SIGNATURE),
					    .owner = last_row_at_most(metadata, CLI_TYPE_DEF, TYPE_DEF_FIRST_METHOD,
								      token.row) };
	else
		*ret = (struct cli_method){ .name = string_cell(metadata, token, MEMBER_REF_NAME),
					    .signature = blob_cell(metadata, token, MEMBER_REF_SIGNATURE),
					    .owner = decode_coded_index(
						    MEMBER_PARENT, read_cell(metadata, token, MEMBER_REF_PARENT)) };
	return true;
}

bool cli_field_get(const struct cli_metadata *metadata, uint32_t row, struct cli_field *ret)
{
	struct cli_token token = { CLI_FIELD, row };
	if (!row_exists(metadata, token))
		return false;
	*ret = (struct cli_field){ string_cell(metadata, token, FIELD_NAME),
				   blob_cell(metadata, token, FIELD_SIGNATURE),
				   last_row_at_most(metadata, CLI_TYPE_DEF, TYPE_DEF_FIRST_FIELD, row),
				   read_cell(metadata, token, FIELD_FLAGS) };
	return true;
}
