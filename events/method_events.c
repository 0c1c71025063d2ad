#include "events/method_events.h"

#include <errno.h>

#include "base/text.h"

#define METHOD_FLAG_DYNAMIC 0x1
#define METHOD_FLAG_GENERIC 0x2
#define METHOD_FLAG_JITTED 0x8

// Returns where the string starts in text, which may still move.
static size_t put_string(struct buffer *text, struct cursor utf16)
{
	size_t start = text->size;
	text_from_utf16(text, utf16);
	buffer_u8(text, 0);
	return start;
}

int method_event_parse(struct cursor payload, struct buffer *text, struct dotnet_method *ret)
{
	struct dotnet_method method = { 0 };
	method.id = cursor_u64(&payload);
	method.module_id = cursor_u64(&payload);
	method.start = cursor_u64(&payload);
	method.size = cursor_u32(&payload);
	method.token = cursor_u32(&payload);
	method.flags = cursor_u32(&payload);
	struct cursor type = cursor_utf16z(&payload);
	struct cursor name = cursor_utf16z(&payload);
	struct cursor signature = cursor_utf16z(&payload);
	if (payload.overrun || method.start > UINT64_MAX - method.size)
		return -EBADMSG;

	text->size = 0;
	size_t type_at = put_string(text, type);
	size_t name_at = put_string(text, name);
	size_t signature_at = put_string(text, signature);
	method.type = (const char *)text->data + type_at;
	method.name = (const char *)text->data + name_at;
	method.signature = (const char *)text->data + signature_at;
	*ret = method;
	return 0;
}

bool dotnet_method_is_jitted(const struct dotnet_method *method)
{
	return method->flags & (METHOD_FLAG_DYNAMIC | METHOD_FLAG_JITTED) && method->start && method->size;
}

bool dotnet_method_is_dynamic(const struct dotnet_method *method)
{
	return method->flags & METHOD_FLAG_DYNAMIC;
}

bool dotnet_method_is_generic(const struct dotnet_method *method)
{
	return method->flags & METHOD_FLAG_GENERIC;
}

int module_event_parse(struct cursor payload, struct buffer *text, struct dotnet_module *ret)
{
	struct dotnet_module module = { .id = cursor_u64(&payload) };
	cursor_skip(&payload, sizeof(uint64_t) + 2 * sizeof(uint32_t)); // Assembly id, flags, a reserved field.
	struct cursor path = cursor_utf16z(&payload);
	if (payload.overrun)
		return -EBADMSG;

	cursor_utf16z(&payload);		 // Native path.
	cursor_skip(&payload, sizeof(uint16_t)); // Runtime instance.
	const uint8_t *pdb_signature = cursor_take(&payload, GUID_SIZE, 1);
	uint32_t pdb_age = cursor_u32(&payload);
	struct cursor pdb_path = cursor_utf16z(&payload);
	if (payload.overrun || !pdb_signature) {
		pdb_path.left = 0;
	} else {
		memcpy(module.pdb_signature, pdb_signature, GUID_SIZE);
		module.pdb_age = pdb_age;
	}

	text->size = 0;
	size_t path_at = put_string(text, path);
	size_t pdb_path_at = put_string(text, pdb_path);
	module.path = (const char *)text->data + path_at;
	module.pdb_path = (const char *)text->data + pdb_path_at;
	*ret = module;
	return 0;
}

int il_map_event_parse(struct cursor payload, struct dotnet_il_map *ret)
{
	struct dotnet_il_map map = { .method_id = cursor_u64(&payload) };
	cursor_skip(&payload, sizeof(uint64_t)); // The version of the code.
	uint8_t extent = cursor_u8(&payload);
	map.count = cursor_u16(&payload);
	map.offsets = cursor_take(&payload, map.count, IL_MAP_ENTRY_SIZE);
	if (payload.overrun)
		return -EBADMSG;
	if (extent || !map.count)
		return -ENOENT;
	*ret = map;
	return 0;
}
