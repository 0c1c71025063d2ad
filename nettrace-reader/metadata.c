#include "nettrace-reader/metadata.h"

#include "base/text.h"
#include "nettrace-format/format.h"

enum blob_tag {
	TAG_OPCODE = 1,
	TAG_FIELDS = 2,
};

// The three ways in which a list of fields is written.
enum dialect {
	DIALECT_V4, // 32-bit count; each field is a type, then a name. It has no arrays.
	DIALECT_V5, // 32-bit count; each is a 32-bit size that counts itself, a name and a type.
	DIALECT_V6, // 16-bit count; each is a 16-bit size, a name and a type, whose codes are bytes.
};

// Text is held as offsets, since its buffer moves as it grows.
struct node {
	size_t name;
	uint8_t type;
	uint16_t count;
};

struct builder {
	enum dialect dialect;
	struct event_schema schema;
	struct buffer text;
	size_t provider;
	size_t name;
	struct node *nodes;
	size_t count;
	size_t capacity;
};

static void builder_free(struct builder *b)
{
	buffer_free(&b->text);
	free(b->nodes);
}

static struct event_schema *builder_finish(struct builder *b)
{
	const char *text = buffer_string(&b->text);
	CLEANUP(freep) struct field *fields = xcalloc(b->count + 1, sizeof(*fields));
	for (size_t i = 0; i < b->count; i++)
		fields[i] = (struct field){ text + b->nodes[i].name, b->nodes[i].type, b->nodes[i].count };
	struct event_schema schema = b->schema;
	schema.provider = text + b->provider;
	schema.name = text + b->name;
	schema.fields = fields;
	schema.field_count = b->count;
	return schema_copy(&schema);
}

static size_t add_empty_text(struct builder *b)
{
	buffer_u8(&b->text, 0);
	return b->text.size - 1;
}

static size_t read_text(struct builder *b, struct cursor *c)
{
	size_t start = b->text.size;
	if (b->dialect == DIALECT_V6) {
		struct cursor text = cursor_counted_text(c);
		buffer_put(&b->text, text.pos, text.left);
	} else {
		text_from_utf16(&b->text, cursor_utf16z(c));
	}
	buffer_u8(&b->text, 0);
	return start;
}

static bool type_is_known(enum dialect dialect, uint32_t type)
{
	static const uint8_t last[] = {
		[DIALECT_V4] = FIELD_UTF16Z,
		[DIALECT_V5] = FIELD_ARRAY,
		[DIALECT_V6] = FIELD_BOOL8,
	};
	return type == FIELD_STRUCT || type == FIELD_BOOL8 || (type >= FIELD_BOOL32 && type <= last[dialect]);
}

static uint32_t read_field_count(const struct builder *b, struct cursor *c)
{
	return b->dialect == DIALECT_V6 ? cursor_u16(c) : cursor_u32(c);
}

static bool read_field(struct builder *b, struct cursor *c, unsigned depth);

static bool read_type(struct builder *b, struct cursor *c, size_t name, unsigned depth)
{
	uint32_t type = b->dialect == DIALECT_V6 ? cursor_u8(c) : cursor_u32(c);
	if (!type_is_known(b->dialect, type) || depth >= METADATA_MAX_DEPTH || b->count >= METADATA_MAX_FIELDS)
		return false;
	size_t index = b->count;
	*ARRAY_PUSH(b->nodes, b->count, b->capacity) = (struct node){ .name = name, .type = type };
	if (type == FIELD_STRUCT) {
		uint32_t members = read_field_count(b, c);
		for (uint32_t i = 0; i < members; i++)
			if (!read_field(b, c, depth + 1))
				return false;
		b->nodes[index].count = members;
	}
	if (field_has_element(type) && !read_type(b, c, add_empty_text(b), depth + 1))
		return false;
	if (type == FIELD_FIXED_ARRAY)
		b->nodes[index].count = cursor_u16(c);
	return !c->overrun;
}

static bool read_field(struct builder *b, struct cursor *c, unsigned depth)
{
	if (b->dialect == DIALECT_V4) {
		size_t index = b->count;
		if (!read_type(b, c, 0, depth))
			return false;
		b->nodes[index].name = read_text(b, c);
		return !c->overrun;
	}
	uint64_t size = b->dialect == DIALECT_V6 ? cursor_u16(c) : cursor_u32(c) - sizeof(uint32_t);
	struct cursor field = cursor_split(c, size);
	return read_type(b, &field, read_text(b, &field), depth);
}

// Replaces the fields with those of this list that can be understood. False if that is not all of them.
static bool read_fields(struct builder *b, struct cursor *c)
{
	b->count = 0;
	for (uint32_t left = read_field_count(b, c); left; left--) {
		size_t whole = b->count;
		if (!read_field(b, c, 0)) {
			b->count = whole;
			return false;
		}
	}
	return true;
}

// This dialect leaves out the name of a parameter that is a struct. Readers unwrap a first one; the others need a name.
static void name_struct_parameters(struct builder *b)
{
	size_t position = 0, pending = 0;
	for (size_t i = 0; i < b->count; i++) {
		struct node *node = &b->nodes[i];
		if (pending) {
			pending--;
		} else if (position++ && node->type == FIELD_STRUCT && !b->text.data[node->name]) {
			node->name = b->text.size;
			buffer_printf(&b->text, "Parameter%zu%c", position, 0);
		}
		pending += node->count;
	}
}

static void read_tags(struct builder *b, struct cursor *c)
{
	b->dialect = DIALECT_V5;
	while (c->left && !c->overrun) {
		uint32_t size = cursor_u32(c);
		uint8_t tag = cursor_u8(c);
		struct cursor value = cursor_split(c, size);
		if (tag == TAG_OPCODE) {
			b->schema.opcode = cursor_u8(&value);
			b->schema.has_opcode = !value.overrun;
		} else if (tag == TAG_FIELDS) {
			read_fields(b, &value);
		}
	}
}

struct event_schema *metadata_parse_blob(struct cursor blob)
{
	CLEANUP(builder_free) struct builder b = { .dialect = DIALECT_V4 };
	b.provider = read_text(&b, &blob);
	b.schema.id = cursor_u32(&blob);
	b.name = read_text(&b, &blob);
	b.schema.keywords = cursor_u64(&blob);
	b.schema.version = cursor_u32(&blob);
	b.schema.level = cursor_u32(&blob);
	// These fields give no sizes, so the tags cannot be found behind one that is not understood.
	if (blob.left && read_fields(&b, &blob)) {
		name_struct_parameters(&b);
		read_tags(&b, &blob);
	}
	return blob.overrun ? NULL : builder_finish(&b);
}

// False for an unknown option: it gives no size, so it hides those after it.
static bool read_option(struct event_schema *schema, struct cursor *c)
{
	switch (cursor_u8(c)) {
	case METADATA_OPCODE:
		schema->opcode = cursor_u8(c);
		schema->has_opcode = true;
		return true;
	case METADATA_KEYWORDS:
		schema->keywords = cursor_u64(c);
		return true;
	case METADATA_KEY_VALUE:
		cursor_counted_text(c);
		cursor_counted_text(c);
		return true;
	case METADATA_MESSAGE:
	case METADATA_DESCRIPTION:
		cursor_counted_text(c);
		return true;
	case METADATA_PROVIDER_GUID: {
		struct cursor guid = cursor_split(c, GUID_SIZE);
		memcpy(schema->guid, guid.pos, guid.left);
		schema->has_guid = true;
		return true;
	}
	case METADATA_LEVEL:
		schema->level = cursor_u8(c);
		return true;
	case METADATA_VERSION:
		schema->version = cursor_u8(c);
		return true;
	default:
		return false;
	}
}

struct event_schema *metadata_parse_row(struct cursor row)
{
	CLEANUP(builder_free) struct builder b = { .dialect = DIALECT_V6 };
	b.provider = read_text(&b, &row);
	b.schema.id = cursor_varint(&row);
	b.name = read_text(&b, &row);

	struct cursor fields = row;
	read_fields(&b, &fields);
	for (uint32_t left = cursor_u16(&row); left && !row.overrun; left--)
		cursor_skip(&row, cursor_u16(&row));

	struct cursor options = cursor_split(&row, cursor_u16(&row));
	for (bool known = true; known && options.left && !options.overrun;)
		known = read_option(&b.schema, &options);
	return options.overrun ? NULL : builder_finish(&b);
}
