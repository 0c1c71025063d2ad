#include "image/elf_symbols.h"

#define MAX_NAME_SIZE (64 << 10)
#define MAX_DYNAMIC_SIZE (64 << 10)
#define MAX_HASH_SIZE (16 << 20)

// The last symbol ends the chain of the last bucket.
static uint64_t count_by_gnu_hash(struct cursor table)
{
	uint32_t bucket_count = cursor_u32(&table), first = cursor_u32(&table), filter_words = cursor_u32(&table);
	cursor_skip(&table, sizeof(uint32_t) + filter_words * sizeof(uint64_t));
	uint64_t last = 0;
	for (uint32_t i = 0; i < bucket_count && !table.overrun; i++) {
		uint32_t start = cursor_u32(&table);
		last = MAX(last, start);
	}
	if (last < first)
		return first;
	cursor_take(&table, last - first, sizeof(uint32_t));
	while (!table.overrun && !(cursor_u32(&table) & 1))
		last++;
	return table.overrun ? 0 : last + 1;
}

// Finds .dynsym as the loader does, for a file without a table of sections.
static void read_by_dynamic_segment(const struct elf_file *file, struct elf_symbols *symbols)
{
	const Elf64_Phdr *segment = elf_file_segment_of_type(file, PT_DYNAMIC);
	if (!segment)
		return;
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	struct cursor entries =
		elf_file_read(file, segment->p_offset, MIN(segment->p_filesz, MAX_DYNAMIC_SIZE), &bytes);
	uint64_t values[DT_SYMENT] = { 0 }, gnu_hash = 0, count = 0;
	for (Elf64_Dyn entry; elf_next_record(&entries, &entry, sizeof(entry)) && entry.d_tag != DT_NULL;) {
		if ((uint64_t)entry.d_tag < ARRAY_SIZE(values))
			values[entry.d_tag] = entry.d_un.d_val;
		else if (entry.d_tag == DT_GNU_HASH)
			gnu_hash = entry.d_un.d_ptr;
	}
	if (values[DT_HASH]) {
		struct cursor table = elf_file_read_vaddr(file, values[DT_HASH], 2 * sizeof(uint32_t), &bytes);
		cursor_u32(&table);
		count = cursor_u32(&table);
	} else if (gnu_hash) {
		count = count_by_gnu_hash(elf_file_read_vaddr(file, gnu_hash, MAX_HASH_SIZE, &bytes));
	}
	if (elf_file_read_vaddr(file, values[DT_SYMTAB], count * sizeof(Elf64_Sym), &symbols->records).left)
		elf_file_read_vaddr(file, values[DT_STRTAB], values[DT_STRSZ], &symbols->names);
}

struct elf_symbols elf_symbols_read(const struct elf_file *file, uint32_t section_type)
{
	struct elf_symbols symbols = { 0 };
	const Elf64_Shdr *section = elf_file_section_of_type(file, section_type);
	if (section && elf_file_read_section(file, section, &symbols.records).left)
		elf_file_read_section(file, elf_file_section_at(file, section->sh_link), &symbols.names);
	if (!file->section_count && section_type == SHT_DYNSYM)
		read_by_dynamic_segment(file, &symbols);
	return symbols;
}

void elf_symbols_free(struct elf_symbols *symbols)
{
	buffer_free(&symbols->records);
	buffer_free(&symbols->names);
}

struct cursor elf_symbols_name(const struct elf_symbols *symbols, const Elf64_Sym *symbol)
{
	struct cursor c = cursor_at(cursor_over(symbols->names.data, symbols->names.size), symbol->st_name);
	size_t length = c.overrun ? 0 : strnlen((const char *)c.pos, MIN(c.left, MAX_NAME_SIZE));
	const uint8_t *version = memchr(c.pos, '@', length);
	return cursor_split(&c, version ? (size_t)(version - c.pos) : length);
}
