#include "nettrace-format/schema.h"

#include <string.h>
#include <xxhash.h>

#include "base/alloc.h"
#include "base/text.h"

bool provider_is_built_in(const char *provider)
{
	return text_starts_with(provider, PROVIDER_RUNTIME);
}

size_t field_type_size(uint8_t type)
{
	static const uint8_t sizes[] = {
		[FIELD_BOOL32] = 4,  [FIELD_UTF16_UNIT] = 2, [FIELD_I8] = 1,	       [FIELD_U8] = 1,
		[FIELD_I16] = 2,     [FIELD_U16] = 2,	     [FIELD_I32] = 4,	       [FIELD_U32] = 4,
		[FIELD_I64] = 8,     [FIELD_U64] = 8,	     [FIELD_FLOAT] = 4,	       [FIELD_DOUBLE] = 8,
		[FIELD_DECIMAL] = 8, [FIELD_FILETIME] = 8,   [FIELD_GUID] = GUID_SIZE, [FIELD_UTF8_UNIT] = 1,
		[FIELD_REL_LOC] = 4, [FIELD_DATA_LOC] = 4,   [FIELD_BOOL8] = 1,
	};
	return type < ARRAY_SIZE(sizes) ? sizes[type] : 0;
}

const struct field *field_next(const struct field *field)
{
	for (size_t pending = 1; pending; pending--, field++)
		pending += field->type == FIELD_STRUCT ? field->count : field_has_element(field->type);
	return field;
}

static const char *pack_text(char **space, const char *text)
{
	char *start = *space;
	*space = mempcpy(start, text, strlen(text) + 1);
	return start;
}

struct event_schema *schema_copy(const struct event_schema *schema)
{
	size_t text_size = strlen(schema->provider) + strlen(schema->name) + 2;
	for (size_t i = 0; i < schema->field_count; i++)
		text_size += strlen(schema->fields[i].name) + 1;

	struct event_schema *copy = xmalloc(sizeof(*copy) + schema->field_count * sizeof(struct field) + text_size);
	struct field *fields = (struct field *)(copy + 1);
	char *space = (char *)(fields + schema->field_count);
	*copy = *schema;
	copy->provider = pack_text(&space, schema->provider);
	copy->name = pack_text(&space, schema->name);
	copy->fields = fields;
	for (size_t i = 0; i < schema->field_count; i++) {
		fields[i] = schema->fields[i];
		fields[i].name = pack_text(&space, schema->fields[i].name);
	}
	return copy;
}

bool schema_equal(const struct event_schema *a, const struct event_schema *b)
{
	if (a->id != b->id || a->version != b->version || a->level != b->level || a->keywords != b->keywords ||
	    a->has_opcode != b->has_opcode || a->opcode != b->opcode || a->has_guid != b->has_guid ||
	    a->is_32_bit != b->is_32_bit || memcmp(a->guid, b->guid, GUID_SIZE) != 0 ||
	    a->field_count != b->field_count || strcmp(a->provider, b->provider) != 0 || strcmp(a->name, b->name) != 0)
		return false;
	for (size_t i = 0; i < a->field_count; i++) {
		const struct field *x = &a->fields[i], *y = &b->fields[i];
		if (x->type != y->type || x->count != y->count || strcmp(x->name, y->name) != 0)
			return false;
	}
	return true;
}

static uint64_t hash_text(const char *text, uint64_t seed)
{
	return XXH3_64bits_withSeed(text, strlen(text), seed);
}

uint64_t schema_hash(const struct event_schema *schema)
{
	uint64_t hash = hash_text(schema->provider, (uint64_t)schema->id << 8 | schema->version);
	hash = hash_text(schema->name, hash);
	for (size_t i = 0; i < schema->field_count; i++)
		hash = hash_text(schema->fields[i].name, hash + schema->fields[i].type);
	return hash;
}
