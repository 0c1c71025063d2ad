// A PLT stub has no symbol. It jumps through a slot of the GOT, and the relocation of that slot names the function.
#include "base/map.h"
#include "symbolize/symtab_elf.h"

#define STUB_SIZE 16
#define SHORT_STUB_SIZE 8
#define MAX_SLOTS (256 << 10)

#if defined(__x86_64__)
#define RELOCATION(name) R_X86_64_##name
#define ENDBR64 0xfa1e0ff3
#define BND_PREFIX 0xf2
#define JMP_RIP_RELATIVE 0x25ff

// The address of the slot, or 0.
static uint64_t slot_of(struct cursor stub, uint64_t vaddr)
{
	const uint8_t *start = stub.pos;
	struct cursor ahead = stub;
	if (cursor_u32(&ahead) == ENDBR64)
		stub = ahead;
	ahead = stub;
	if (cursor_u8(&ahead) == BND_PREFIX)
		stub = ahead;
	uint16_t opcode = cursor_u16(&stub);
	int32_t distance = cursor_u32(&stub);
	return stub.overrun || opcode != JMP_RIP_RELATIVE ? 0 : vaddr + (stub.pos - start) + distance;
}
#else
#define RELOCATION(name) R_AARCH64_##name

// adrp x16, PAGE; ldr x17, [x16, OFFSET]
static uint64_t slot_of(struct cursor stub, uint64_t vaddr)
{
	uint32_t adrp = cursor_u32(&stub);
	uint32_t ldr = cursor_u32(&stub);
	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;
	int64_t pages = (int32_t)((adrp >> 5 & 0x7ffff) << 13 | (adrp >> 29 & 3) << 11) >> 11;
	return (vaddr & ~UINT64_C(0xfff)) + pages * 4096 + (ldr >> 10 & 0xfff) * 8;
}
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
		const void *found = map_get(&reader->by_slot, slot_of(cursor_split(&stubs, size), vaddr));
		if (!found)
			continue;
		Elf64_Sym record;
		memcpy(&record, found, sizeof(record));
		struct cursor function = elf_symbols_name(reader->dynamic, &record);
		name.size = 0;
		buffer_put(&name, function.pos, function.left);
		buffer_text(&name, "@plt");
		struct symbol symbol = { .start = vaddr, .size = size };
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
