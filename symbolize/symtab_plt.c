// A PLT stub has no symbol. It jumps through a slot of the GOT, and the relocation of that slot names the function.
#include "base/map.h"
#include "image/machine_code.h"
#include "symbolize/symtab_elf.h"

#define STUB_SIZE 16
#define SHORT_STUB_SIZE 8
#define MAX_SLOTS (256 << 10)

#if defined(__x86_64__)
#define RELOCATION(name) R_X86_64_##name
#else
#define RELOCATION(name) R_AARCH64_##name
#endif

// The values of both maps point at the records of dynamic symbols.
struct plt_reader {
	const struct elf_file *file;
	const struct elf_symbols *dynamic;
	struct map by_resolver; // IFUNCs, whose relocations hold an address in place of a symbol.
	struct map by_slot;
};

static void index_resolvers(struct plt_reader *reader)
{
	struct cursor records = cursor_over(reader->dynamic->records.data, reader->dynamic->records.size);
	for (Elf64_Sym record;
	     reader->by_resolver.count < MAX_SLOTS && elf_next_record(&records, &record, sizeof(record));)
		if (ELF64_ST_TYPE(record.st_info) == STT_GNU_IFUNC)
			map_put(&reader->by_resolver, record.st_value, (void *)(records.pos - sizeof(record)));
}

static const void *symbol_of(const struct plt_reader *reader, const Elf64_Rela *relocation)
{
	uint32_t type = ELF64_R_TYPE(relocation->r_info);
	if (type == RELOCATION(IRELATIVE))
		return map_get(&reader->by_resolver, relocation->r_addend);
	if (type != RELOCATION(JUMP_SLOT) && type != RELOCATION(GLOB_DAT))
		return NULL;
	struct cursor records = cursor_over(reader->dynamic->records.data, reader->dynamic->records.size);
	cursor_take(&records, ELF64_R_SYM(relocation->r_info), sizeof(Elf64_Sym));
	return cursor_take(&records, 1, sizeof(Elf64_Sym));
}

static void index_slots(struct plt_reader *reader, const char *section_name)
{
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	struct cursor table =
		elf_file_read_section(reader->file, elf_file_section_named(reader->file, section_name), &bytes);
	for (Elf64_Rela entry; reader->by_slot.count < MAX_SLOTS && elf_next_record(&table, &entry, sizeof(entry));) {
		const void *symbol = symbol_of(reader, &entry);
		if (symbol)
			map_put(&reader->by_slot, entry.r_offset, (void *)symbol);
	}
}

static void add_stubs(struct symtab *tab, const struct plt_reader *reader, const char *section_name)
{
	const Elf64_Shdr *section = elf_file_section_named(reader->file, section_name);
	if (!section)
		return;
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	CLEANUP(buffer_free) struct buffer name = { 0 };
	struct cursor stubs = elf_file_read_section(reader->file, section, &bytes);
	size_t size = section->sh_entsize == SHORT_STUB_SIZE ? SHORT_STUB_SIZE : STUB_SIZE;
	for (uint64_t vaddr = section->sh_addr; stubs.left >= size; vaddr += size) {
		const void *found = map_get(&reader->by_slot, machine_code_plt_slot(cursor_split(&stubs, size), vaddr));
		if (!found)
			continue;
		Elf64_Sym record;
		memcpy(&record, found, sizeof(record));
		struct cursor function = elf_symbols_name(reader->dynamic, &record);
		name.size = 0;
		buffer_put(&name, function.pos, function.left);
		buffer_text(&name, "@plt");
		struct symtab_symbol symbol = { .start = vaddr, .size = size };
		symtab_add_linked(tab, reader->file, symbol, cursor_over(name.data, name.size));
	}
}

void symtab_add_plt(struct symtab *tab, const struct elf_file *file, const struct elf_symbols *dynamic)
{
	struct plt_reader reader = { .file = file, .dynamic = dynamic };
	index_resolvers(&reader);
	index_slots(&reader, ".rela.plt");
	if (elf_file_section_named(file, ".plt.got"))
		index_slots(&reader, ".rela.dyn");
	add_stubs(tab, &reader, ".plt");
	add_stubs(tab, &reader, ".plt.sec");
	add_stubs(tab, &reader, ".plt.got");
	map_free(&reader.by_resolver);
	map_free(&reader.by_slot);
}
