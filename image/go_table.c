// The layouts are pcHeader, functab, _func and moduledata in Go's runtime/symtab.go and runtime2.go.
#include "image/go_table.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define WORD sizeof(uint64_t)
#define HEADER_TEXT_OFFSET 24
#define MODULE_TEXT_OFFSET 176
#define INDEX_ENTRY_SIZE 8
#define FRAME_SIZES_OFFSET 16
#define FLAGS_OFFSET_1_18 37
#define FLAGS_OFFSET_1_20 41
#define FLAG_TOP_FRAME 1
#define FLAG_SP_WRITE 2
#define MAX_NAME_SIZE 4096

static bool parse_header(struct go_table *table, struct cursor bytes)
{
	struct cursor c = bytes;
	uint32_t magic = cursor_u32(&c);
	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || cursor_u16(&c))
		return false;
	cursor_skip(&c, 1); // The size of the shortest instruction.
	uint8_t pointer_size = cursor_u8(&c);
	uint64_t count = cursor_u64(&c);
	cursor_skip(&c, 2 * WORD);
	table->names = cursor_at(bytes, cursor_u64(&c));
	cursor_skip(&c, 2 * WORD);
	table->programs = cursor_at(bytes, cursor_u64(&c));
	table->functions = cursor_at(bytes, cursor_u64(&c));
	table->flags_offset = magic == MAGIC_1_18 ? FLAGS_OFFSET_1_18 : FLAGS_OFFSET_1_20;
	if (c.overrun || pointer_size != WORD || !count || count >= table->functions.left / INDEX_ENTRY_SIZE)
		return false;
	table->count = count;
	return true;
}

// Some linkers leave a pointer 0 in the file, and give its value only in a relocation.
static uint64_t read_pointer(const struct elf_file *file, uint64_t vaddr)
{
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	struct cursor c = elf_file_read_vaddr(file, vaddr, WORD, &bytes);
	uint64_t value = cursor_u64(&c);
	if (value)
		return value;
	c = elf_file_read_section(
		file, elf_file_section_named(file, ".rela.dyn") ?: elf_file_section_named(file, ".rela"), &bytes);
	for (Elf64_Rela entry; elf_next_record(&c, &entry, sizeof(entry));)
		if (entry.r_offset == vaddr)
			return entry.r_addend;
	return 0;
}

struct go_table go_table_read(const struct elf_file *file)
{
	struct go_table table = { 0 };
	if (!elf_file_section_named(file, ".go.buildinfo"))
		return table;
	// The system's linker merges the table of a position-independent program with other data.
	const Elf64_Shdr *section = elf_file_section_named(file, ".gopclntab")
					    ?: elf_file_section_named(file, ".data.rel.ro.gopclntab")
						       ?: elf_file_section_named(file, ".data.rel.ro");
	struct cursor bytes = elf_file_read_section(file, section, &table.bytes);
	size_t offset = 0;
	while (offset < bytes.left && !parse_header(&table, cursor_at(bytes, offset)))
		offset += WORD;
	// Go 1.26 has moved the address out of the header.
	const Elf64_Shdr *module = elf_file_section_named(file, ".go.module");
	if (table.count)
		table.text = read_pointer(file, module ? module->sh_addr + MODULE_TEXT_OFFSET
						       : section->sh_addr + offset + HEADER_TEXT_OFFSET);
	if (!table.text || table.text > UINT64_MAX - UINT32_MAX)
		go_table_free(&table);
	return table;
}

void go_table_free(struct go_table *table)
{
	buffer_free(&table->bytes);
	*table = (struct go_table){ 0 };
}

bool go_table_function(const struct go_table *table, size_t index, struct go_function *ret)
{
	struct cursor entry = cursor_at(table->functions, index * INDEX_ENTRY_SIZE);
	uint32_t start = cursor_u32(&entry);
	struct cursor record = cursor_at(table->functions, cursor_u32(&entry));
	uint32_t end = cursor_u32(&entry);

	struct cursor sizes = cursor_at(record, FRAME_SIZES_OFFSET), flags = cursor_at(record, table->flags_offset);
	uint32_t own_start = cursor_u32(&record), sizes_offset = cursor_u32(&sizes);
	uint8_t flag_bits = cursor_u8(&flags);
	struct cursor name = cursor_at(table->names, cursor_u32(&record));
	if (entry.overrun || flags.overrun || own_start != start || end <= start)
		return false;
	name.left = MIN(name.left, MAX_NAME_SIZE);
	*ret = (struct go_function){
		.start = table->text + start,
		.size = end - start,
		.name = cursor_string(&name),
		.is_root = flag_bits & FLAG_TOP_FRAME,
		.sets_stack_pointer = flag_bits & FLAG_SP_WRITE,
		.frame_sizes = sizes_offset ? cursor_at(table->programs, sizes_offset) : cursor_over(NULL, 0),
	};
	return true;
}
