#include "nettrace-reader/payload.h"

#include <errno.h>

#define MAX_DEPTH 32
// Empty structs take no bytes, and located arrays may share theirs, so the payload's size alone does not bound the
// work.
#define STEPS_PER_BYTE 64

struct walk {
	struct cursor payload;
	payload_visitor *visit;
	void *context;
	int64_t steps_left;
	uint8_t pointer_type;
	uint64_t length; // For a FIELD_SIZED_ARRAY.
};

static const struct field *walk_field(struct walk *walk, const struct field *field, struct cursor *c, unsigned depth);

static void emit(const struct walk *walk, const struct field_value *value)
{
	if (walk->visit)
		walk->visit(walk->context, value);
}

static void emit_mark(const struct walk *walk, const struct field *field, enum field_value_kind kind)
{
	emit(walk, &(struct field_value){ .field = field, .kind = kind });
}

static struct field_value number(enum field_value_kind kind, uint64_t value)
{
	return (struct field_value){ .kind = kind, .number = value };
}

static struct field_value bytes(enum field_value_kind kind, struct cursor value)
{
	return (struct field_value){ .kind = kind, .bytes = value };
}

static struct field_value read_float(struct cursor *c)
{
	union {
		uint32_t bits;
		float real;
	} value = { .bits = cursor_u32(c) };
	return (struct field_value){ .kind = VALUE_REAL, .real = value.real };
}

static uint64_t undo_zigzag(uint64_t value)
{
	return value >> 1 ^ -(value & 1);
}

static struct field_value read_scalar(uint8_t type, struct cursor *c)
{
	switch (type) {
	case FIELD_BOOL8:
		return number(VALUE_BOOL, cursor_u8(c));
	case FIELD_BOOL32:
		return number(VALUE_BOOL, cursor_u32(c));
	case FIELD_U8:
		return number(VALUE_UNSIGNED, cursor_u8(c));
	case FIELD_U16:
		return number(VALUE_UNSIGNED, cursor_u16(c));
	case FIELD_U32:
		return number(VALUE_UNSIGNED, cursor_u32(c));
	case FIELD_U64:
		return number(VALUE_UNSIGNED, cursor_u64(c));
	case FIELD_VARUINT:
		return number(VALUE_UNSIGNED, cursor_varint(c));
	case FIELD_I8:
		return number(VALUE_SIGNED, (int8_t)cursor_u8(c));
	case FIELD_I16:
		return number(VALUE_SIGNED, (int16_t)cursor_u16(c));
	case FIELD_I32:
		return number(VALUE_SIGNED, (int32_t)cursor_u32(c));
	case FIELD_I64:
		return number(VALUE_SIGNED, cursor_u64(c));
	case FIELD_VARINT:
		return number(VALUE_SIGNED, undo_zigzag(cursor_varint(c)));
	case FIELD_FLOAT:
		return read_float(c);
	case FIELD_DOUBLE:
	case FIELD_DECIMAL:
		return number(VALUE_REAL, cursor_u64(c));
	case FIELD_FILETIME:
		return number(VALUE_FILETIME, cursor_u64(c));
	case FIELD_GUID:
		return bytes(VALUE_GUID, cursor_split(c, GUID_SIZE));
	case FIELD_UTF8_UNIT:
		return bytes(VALUE_UTF8, cursor_split(c, sizeof(uint8_t)));
	case FIELD_UTF16_UNIT:
		return bytes(VALUE_UTF16, cursor_split(c, sizeof(uint16_t)));
	case FIELD_UTF16Z:
		return bytes(VALUE_UTF16, cursor_utf16z(c));
	case FIELD_UTF8Z: {
		const char *text = cursor_string(c);
		return bytes(VALUE_UTF8, cursor_over(text, strlen(text)));
	}
	default:
		c->overrun = true;
		return number(VALUE_UNSIGNED, 0);
	}
}

// 0 unless the type is a character.
static size_t character_size(uint8_t type)
{
	return type == FIELD_UTF8_UNIT ? sizeof(uint8_t) : type == FIELD_UTF16_UNIT ? sizeof(uint16_t) : 0;
}

static void emit_text(struct walk *walk, const struct field *array, struct cursor units)
{
	size_t unit_size = character_size(array[1].type), size = 0;
	for (struct cursor rest = units; cursor_uint(&rest, unit_size);)
		size += unit_size;
	walk->steps_left -= size;
	struct field_value value = bytes(unit_size == 1 ? VALUE_UTF8 : VALUE_UTF16, cursor_split(&units, size));
	value.field = array;
	emit(walk, &value);
}

static void walk_counted_array(struct walk *walk, const struct field *array, struct cursor *c, unsigned depth)
{
	size_t count = array->type == FIELD_ARRAY	  ? cursor_u16(c)
		       : array->type == FIELD_FIXED_ARRAY ? array->count
							  : walk->length;
	size_t unit_size = character_size(array[1].type);
	struct cursor units = cursor_split(c, count * unit_size);
	if (c->overrun)
		return;
	if (unit_size) {
		emit_text(walk, array, units);
		return;
	}
	emit_mark(walk, array, VALUE_ARRAY);
	for (size_t i = 0; i < count && !c->overrun; i++)
		walk_field(walk, array + 1, c, depth + 1);
	emit_mark(walk, array, VALUE_END);
}

static void walk_located_array(struct walk *walk, const struct field *array, struct cursor *c, unsigned depth)
{
	size_t offset = cursor_u16(c);
	size_t size = cursor_u16(c);
	if (array->type == FIELD_REL_LOC)
		offset += c->pos - walk->payload.pos;
	struct cursor rest = cursor_at(walk->payload, offset);
	struct cursor elements = cursor_split(&rest, size);
	c->overrun |= elements.overrun;
	if (c->overrun)
		return;
	if (character_size(array[1].type)) {
		emit_text(walk, array, elements);
		return;
	}
	emit_mark(walk, array, VALUE_ARRAY);
	while (elements.left && !elements.overrun)
		walk_field(walk, array + 1, &elements, depth + 1);
	emit_mark(walk, array, VALUE_END);
	c->overrun = elements.overrun;
}

// Returns the next field, unless c is overrun.
static const struct field *walk_field(struct walk *walk, const struct field *field, struct cursor *c, unsigned depth)
{
	const struct field *next = field_has_element(field->type) ? field_next(field) : field + 1;
	walk->steps_left -= next - field;
	if (walk->steps_left < 0 || depth > MAX_DEPTH) {
		c->overrun = true;
	} else if (field->type == FIELD_STRUCT) {
		emit_mark(walk, field, VALUE_STRUCT);
		for (size_t i = 0; i < field->count && !c->overrun; i++)
			next = walk_field(walk, next, c, depth + 1);
		emit_mark(walk, field, VALUE_END);
	} else if (field->type == FIELD_ARRAY || field->type == FIELD_FIXED_ARRAY || field->type == FIELD_SIZED_ARRAY) {
		walk_counted_array(walk, field, c, depth);
	} else if (field_has_element(field->type)) {
		walk_located_array(walk, field, c, depth);
	} else {
		const uint8_t *at = c->pos;
		struct field_value value =
			read_scalar(field->type == FIELD_POINTER ? walk->pointer_type : field->type, c);
		value.field = field;
		value.at = at;
		if (field->count == FIELD_FORMAT_LENGTH)
			walk->length = value.number;
		if (!c->overrun)
			emit(walk, &value);
	}
	return next;
}

__attribute__((noinline)) long payload_walk(const struct event_schema *schema, const uint8_t *payload, size_t size,
					    payload_visitor *visit, void *context)
{
	struct cursor c = cursor_over(payload, size);
	struct walk walk = {
		.payload = c,
		.visit = visit,
		.context = context,
		.steps_left = MAX_DEPTH * schema->field_count + STEPS_PER_BYTE * size,
		.pointer_type = schema->is_32_bit ? FIELD_U32 : FIELD_U64,
	};
	for (size_t i = 0; i < schema->field_count && !c.overrun;)
		i = walk_field(&walk, &schema->fields[i], &c, 0) - schema->fields;
	return c.overrun ? -EBADMSG : (long)c.left;
}

struct field_search {
	const char *name;
	bool found;
	struct field_value value;
};

static void keep_named_value(void *context, const struct field_value *value)
{
	struct field_search *search = context;
	if (!search->found && strcmp(value->field->name, search->name) == 0) {
		search->found = true;
		search->value = *value;
	}
}

// Flattened, because skipping a field then builds no value.
__attribute__((flatten)) struct field_value payload_find(const struct event_schema *schema, struct cursor payload,
							 const char *name)
{
	// Most fields are plain, and come after plain ones only. They need no walk.
	struct cursor c = cursor_over(payload.pos, payload.left);
	const struct field *field = schema->fields;
	size_t left = schema->field_count;
	for (; left && field->type != FIELD_STRUCT && !field_has_element(field->type); field++, left--) {
		uint8_t type = field->type != FIELD_POINTER ? field->type : schema->is_32_bit ? FIELD_U32 : FIELD_U64;
		if (*field->name != *name || strcmp(field->name, name) != 0) {
			read_scalar(type, &c);
			continue;
		}
		const uint8_t *at = c.pos;
		struct field_value value = read_scalar(type, &c);
		value.field = field;
		value.at = at;
		return c.overrun ? (struct field_value){ .kind = VALUE_END } : value;
	}
	struct field_search search = { .name = name, .value.kind = VALUE_END };
	if (left)
		payload_walk(schema, payload.pos, payload.left, keep_named_value, &search);
	return search.value;
}
