#include "nettrace-writer/encode.h"

#include "base/text.h"
#include "nettrace-format/format.h"

#define MAX_NAME_SIZE 4096
#define MAX_TYPE_DEPTH 16
#define MAX_FIXED_ARRAY_SIZE 0xffea // TraceEvent rejects the whole file for a larger one.

void encode_string(struct buffer *out, const char *text, size_t max_size)
{
	CLEANUP(buffer_free) struct buffer valid = { 0 };
	text_put_valid(&valid, text, max_size);
	buffer_varint(out, valid.size);
	buffer_put(out, valid.data, valid.size);
}

size_t encode_open_sized(struct buffer *out)
{
	buffer_u16(out, 0);
	return out->size;
}

bool encode_close_sized(struct buffer *out, size_t opened_at)
{
	uint16_t size = out->size - opened_at;
	memcpy(out->data + opened_at - sizeof(size), &size, sizeof(size));
	return out->size - opened_at <= UINT16_MAX;
}

// A pass over a schema's flat tree. The functions that take one return false for a tree that readers would reject.
struct field_walk {
	struct buffer *out;
	const struct field *next;
	size_t left;
	uint64_t size; // The payload size of the fixed-size types so far.
	bool varies;   // A type without a fixed size was met.
};

static bool put_type(struct field_walk *walk, unsigned depth);

static bool put_field(struct field_walk *walk, unsigned depth)
{
	if (!walk->left)
		return false;
	size_t opened_at = encode_open_sized(walk->out);
	encode_string(walk->out, walk->next->name, MAX_NAME_SIZE);
	return put_type(walk, depth) && encode_close_sized(walk->out, opened_at);
}

static bool put_struct(struct field_walk *walk, const struct field *field, unsigned depth)
{
	buffer_u8(walk->out, FIELD_STRUCT);
	buffer_u16(walk->out, field->count);
	for (size_t i = 0; i < field->count; i++)
		if (!put_field(walk, depth + 1))
			return false;
	return true;
}

static bool put_array(struct field_walk *walk, const struct field *field, unsigned depth)
{
	struct field_walk element = { .out = walk->out, .next = walk->next, .left = walk->left };
	buffer_u8(walk->out, field->type);
	if (!put_type(&element, depth + 1))
		return false;
	walk->next = element.next;
	walk->left = element.left;
	if (field->type == FIELD_FIXED_ARRAY) {
		buffer_u16(walk->out, field->count);
		walk->size += element.size * field->count;
		walk->varies |= element.varies;
		return element.size * field->count <= MAX_FIXED_ARRAY_SIZE;
	}
	walk->size += field_type_size(field->type);
	walk->varies |= field->type == FIELD_ARRAY;
	// FIELD_REL_LOC and FIELD_DATA_LOC give a size in bytes, from which a reader must be able to work out the
	// count.
	return field->type == FIELD_ARRAY || (!element.varies && element.size);
}

static bool put_type(struct field_walk *walk, unsigned depth)
{
	if (!walk->left || depth > MAX_TYPE_DEPTH)
		return false;
	const struct field *field = walk->next++;
	walk->left--;
	if (field->type == FIELD_STRUCT)
		return put_struct(walk, field, depth);
	if (field_has_element(field->type))
		return put_array(walk, field, depth);
	if (field->type < FIELD_BOOL32 || field->type > FIELD_BOOL8)
		return false;

	// Version 6 has no decimal.
	uint8_t type = field->type == FIELD_DECIMAL ? FIELD_DOUBLE : field->type;
	buffer_u8(walk->out, type == FIELD_BOOL8 ? FIELD_U8 : type);
	walk->size += field_type_size(field->type);
	walk->varies |= !field_type_size(field->type);
	return true;
}

static bool put_fields(struct buffer *out, const struct field *fields, size_t node_count)
{
	struct field_walk walk = { .out = out, .next = fields, .left = node_count };
	size_t count_at = out->size;
	uint16_t count = 0; // It wraps only in a row that is too long anyway.
	buffer_u16(out, count);
	for (; walk.left; count++)
		if (!put_field(&walk, 0))
			return false;
	memcpy(out->data + count_at, &count, sizeof(count));
	return true;
}

static void put_options(struct buffer *out, const struct event_schema *schema)
{
	size_t opened_at = encode_open_sized(out);
	if (schema->has_opcode) {
		buffer_u8(out, METADATA_OPCODE);
		buffer_u8(out, schema->opcode);
	}
	if (schema->has_guid) {
		buffer_u8(out, METADATA_PROVIDER_GUID);
		buffer_put(out, schema->guid, GUID_SIZE);
	}
	buffer_u8(out, METADATA_KEYWORDS);
	buffer_u64(out, schema->keywords);
	buffer_u8(out, METADATA_LEVEL);
	buffer_u8(out, schema->level);
	buffer_u8(out, METADATA_VERSION);
	buffer_u8(out, schema->version);
	encode_close_sized(out, opened_at);
}

static bool put_row(struct buffer *out, uint32_t id, const struct event_schema *schema, size_t node_count)
{
	size_t opened_at = encode_open_sized(out);
	buffer_varint(out, id);
	encode_string(out, schema->provider, MAX_NAME_SIZE);
	buffer_varint(out, schema->id);
	encode_string(out, schema->name, MAX_NAME_SIZE);
	if (!put_fields(out, schema->fields, node_count))
		return false;
	put_options(out, schema);
	return encode_close_sized(out, opened_at);
}

void encode_metadata(struct buffer *out, uint32_t id, const struct event_schema *schema)
{
	size_t start = out->size;
	if (put_row(out, id, schema, schema->field_count))
		return;
	out->size = start;
	put_row(out, id, schema, 0);
}
