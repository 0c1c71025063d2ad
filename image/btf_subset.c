// The format is in the kernel's Documentation/bpf/btf.rst. libbpf can copy types too, but only once it has read and
// copied all of them, which is most of the time that this saves.
#include "image/btf_subset.h"

#include <linux/btf.h>
#include <xxhash.h>

#include "base/alloc.h"

// Older headers lack these.
enum {
	KIND_FLOAT = 16,
	KIND_DECL_TAG,
	KIND_TYPE_TAG,
	KIND_ENUM64,
	KIND_COUNT,
};

#define KIND_OF(info) ((info) >> 24 & 0x1f)

// What follows a type's head, in 32-bit words: a fixed part, then its items. An item starts with its name.
static const struct {
	uint8_t fixed_words, item_words;
	bool is_sought;	 // Programs refer to it by name.
	bool wraps_type; // The head's last word is a type and not a size.
} kinds[KIND_COUNT] = {
	[BTF_KIND_INT] = { .fixed_words = 1 },
	[BTF_KIND_ARRAY] = { .fixed_words = 3 },
	[BTF_KIND_STRUCT] = { .item_words = 3, .is_sought = true },
	[BTF_KIND_UNION] = { .item_words = 3, .is_sought = true },
	[BTF_KIND_ENUM] = { .item_words = 2, .is_sought = true },
	[BTF_KIND_TYPEDEF] = { .is_sought = true, .wraps_type = true },
	[BTF_KIND_VOLATILE] = { .wraps_type = true },
	[BTF_KIND_CONST] = { .wraps_type = true },
	[BTF_KIND_RESTRICT] = { .wraps_type = true },
	[BTF_KIND_FUNC_PROTO] = { .item_words = 2 },
	[BTF_KIND_VAR] = { .fixed_words = 1 },
	[BTF_KIND_DATASEC] = { .item_words = 3 },
	[KIND_DECL_TAG] = { .fixed_words = 1 },
	[KIND_TYPE_TAG] = { .wraps_type = true },
	[KIND_ENUM64] = { .item_words = 3, .is_sought = true },
};

struct btf_copy {
	struct cursor types, texts;
	uint32_t *offsets; // Of each type, by its id less one.
	size_t count, capacity;
	uint32_t *kept; // The ids of the copy's types, in their new order.
	size_t kept_count, kept_capacity;
	struct map new_ids;
	struct buffer new_types, new_texts;
};

static void btf_copy_free(struct btf_copy *copy)
{
	free(copy->offsets);
	free(copy->kept);
	map_free(&copy->new_ids);
	buffer_free(&copy->new_types);
	buffer_free(&copy->new_texts);
}

uint64_t btf_subset_key(const char *name, size_t length)
{
	return XXH3_64bits(name, length);
}

static const char *text_at(const struct btf_copy *copy, uint32_t offset)
{
	struct cursor c = cursor_at(copy->texts, offset);
	return cursor_string(&c) ?: "";
}

// Returns the type's id in the copy.
static uint32_t keep_type(struct btf_copy *copy, uint32_t id)
{
	if (!id || id > copy->count)
		return 0;
	if (!map_get(&copy->new_ids, id)) {
		*ARRAY_PUSH(copy->kept, copy->kept_count, copy->kept_capacity) = id;
		map_put(&copy->new_ids, id, (void *)copy->kept_count);
	}
	return (uintptr_t)map_get(&copy->new_ids, id);
}

static bool list_types(struct btf_copy *copy, const struct map *names)
{
	struct cursor c = copy->types;
	while (c.left && !c.overrun) {
		*ARRAY_PUSH(copy->offsets, copy->count, copy->capacity) = c.pos - copy->types.pos;
		uint32_t name_offset = cursor_u32(&c), info = cursor_u32(&c), kind = KIND_OF(info);
		if (kind >= KIND_COUNT)
			return false;
		cursor_take(&c, 1 + kinds[kind].fixed_words + BTF_INFO_VLEN(info) * kinds[kind].item_words,
			    sizeof(uint32_t));
		const char *name = kinds[kind].is_sought && name_offset ? text_at(copy, name_offset) : NULL;
		if (name && map_get(names, btf_subset_key(name, strlen(name))))
			keep_type(copy, copy->count);
	}
	return !c.overrun;
}

static void copy_name(struct btf_copy *copy, struct cursor *c)
{
	const char *name = text_at(copy, cursor_u32(c));
	size_t length = strnlen(name, UINT8_MAX);
	buffer_u32(&copy->new_types, length ? copy->new_texts.size : 0);
	buffer_put(&copy->new_texts, name, length);
	buffer_u8(&copy->new_texts, '\0');
}

static void copy_word(struct btf_copy *copy, struct cursor *c, bool is_type)
{
	uint32_t word = cursor_u32(c);
	buffer_u32(&copy->new_types, is_type ? keep_type(copy, word) : word);
}

static void copy_type(struct btf_copy *copy, uint32_t id)
{
	struct cursor c = cursor_at(copy->types, copy->offsets[id - 1]);
	copy_name(copy, &c);
	uint32_t info = cursor_u32(&c), kind = KIND_OF(info);
	buffer_u32(&copy->new_types, info);
	if (kind == BTF_KIND_PTR)
		buffer_u32(&copy->new_types, 0);
	else
		copy_word(copy, &c, kinds[kind].wraps_type);
	// An array has the types of its elements and of its index, then its length.
	for (unsigned i = 0; i < kinds[kind].fixed_words; i++)
		copy_word(copy, &c, kind == BTF_KIND_ARRAY && i < 2);
	for (unsigned item = 0; kinds[kind].item_words && item < BTF_INFO_VLEN(info); item++) {
		copy_name(copy, &c);
		for (unsigned i = 1; i < kinds[kind].item_words; i++)
			copy_word(copy, &c, i == 1 && (kind == BTF_KIND_STRUCT || kind == BTF_KIND_UNION));
	}
}

bool btf_subset_put(struct buffer *out, struct cursor whole, const struct map *names)
{
	struct btf_header header;
	if (whole.left < sizeof(header))
		return false;
	memcpy(&header, whole.pos, sizeof(header));
	struct cursor types = cursor_at(whole, (uint64_t)header.hdr_len + header.type_off),
		      texts = cursor_at(whole, (uint64_t)header.hdr_len + header.str_off);
	CLEANUP(btf_copy_free)
	struct btf_copy copy = { cursor_split(&types, header.type_len), .texts = cursor_split(&texts, header.str_len) };
	if (header.magic != BTF_MAGIC || header.version != BTF_VERSION || types.overrun || texts.overrun ||
	    !list_types(&copy, names))
		return false;
	buffer_u8(&copy.new_texts, '\0');
	for (size_t i = 0; i < copy.kept_count; i++)
		copy_type(&copy, copy.kept[i]);
	header = (struct btf_header){ BTF_MAGIC,
				      BTF_VERSION,
				      .hdr_len = sizeof(header),
				      .type_len = copy.new_types.size,
				      .str_off = copy.new_types.size,
				      .str_len = copy.new_texts.size };
	buffer_put(out, &header, sizeof(header));
	buffer_put(out, copy.new_types.data, copy.new_types.size);
	buffer_put(out, copy.new_texts.data, copy.new_texts.size);
	return true;
}
