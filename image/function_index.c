#include "image/function_index.h"

// Version 1; a relative pointer to .eh_frame, a count, and entries relative to the header, all of four bytes.
#define USUAL_HEADER 0x3b031b01
#define MAX_INDEX_SIZE (16 << 20)

struct function_index_entry {
	int32_t start, description;
};

struct cursor function_index_read(const struct elf_file *file, struct buffer *bytes)
{
	const Elf64_Phdr *segment = elf_file_segment_of_type(file, PT_GNU_EH_FRAME);
	if (!segment || segment->p_filesz > MAX_INDEX_SIZE)
		return cursor_over(NULL, 0);
	struct cursor c = elf_file_read(file, segment->p_offset, segment->p_filesz, bytes);
	bool is_usual = cursor_u32(&c) == USUAL_HEADER;
	cursor_u32(&c);
	struct cursor entries = cursor_split(&c, (uint64_t)cursor_u32(&c) * sizeof(struct function_index_entry));
	return is_usual && !c.overrun ? entries : cursor_over(NULL, 0);
}

static int compare_start(const void *key, const void *item)
{
	struct function_index_entry entry;
	memcpy(&entry, item, sizeof(entry));
	int64_t start = *(const int64_t *)key;
	return (start > entry.start) - (start < entry.start);
}

struct indexed_function function_index_find(const struct elf_file *file, struct cursor index, uint64_t vaddr)
{
	struct indexed_function function = { 0 };
	if (!index.left)
		return function;
	uint64_t base = elf_file_segment_of_type(file, PT_GNU_EH_FRAME)->p_vaddr;
	int64_t start = vaddr - base;
	struct function_index_entry entry;
	const void *found = bsearch(&start, index.pos, index.left / sizeof(entry), sizeof(entry), compare_start);
	if (!found)
		return function;
	memcpy(&entry, found, sizeof(entry));
	// The description's length and CIE, then its start and size. Another encoding would not give the same start.
	uint64_t fields = base + entry.description + 2 * sizeof(uint32_t);
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	struct cursor c = elf_file_read_vaddr(file, fields, 3 * sizeof(uint32_t) + 1, &bytes);
	if (fields + (int32_t)cursor_u32(&c) != vaddr)
		return function;
	function.size = cursor_u32(&c);
	int32_t distance = cursor_u8(&c) == sizeof(distance) ? cursor_u32(&c) : 0;
	if (distance)
		function.language_data = fields + 2 * sizeof(uint32_t) + 1 + distance;
	return function;
}
