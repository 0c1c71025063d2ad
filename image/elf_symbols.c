#include "image/elf_symbols.h"

#define MAX_NAME_SIZE 4096

struct elf_symbols elf_symbols_read(const struct elf_file *file, uint32_t section_type)
{
	struct elf_symbols symbols = { 0 };
	const Elf64_Shdr *section = elf_file_section_of_type(file, section_type);
	if (section && elf_file_read_section(file, section, &symbols.records).left)
		elf_file_read_section(file, elf_file_section_at(file, section->sh_link), &symbols.names);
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
