#include "symbolize/symtab_elf.h"

#include "image/debug_file.h"
#include "image/go_table.h"
#include "image/machine_code.h"
#include "image/native_aot.h"
#include "symbolize/aot_name.h"

#define MAX_UNSIZED_SIZE (64 << 10)
#define MAX_MEASURED_SIZE 512
#define MAX_MEASURED_SYMBOLS 1024

void symtab_add_linked(struct symtab *tab, const struct elf_file *file, struct symtab_symbol symbol, struct cursor name)
{
	const Elf64_Phdr *segment = elf_file_segment_holding(file, symbol.start);
	if (!segment || !(segment->p_flags & PF_X))
		return;
	uint64_t within = symbol.start - segment->p_vaddr;
	symbol.start = segment->p_offset + within;
	symbol.size = MIN(symbol.size, segment->p_filesz - within);
	symtab_add(tab, symbol, (const char *)name.pos, name.left);
}

static bool is_code(const Elf64_Sym *record, const Elf64_Shdr *section, struct cursor name)
{
	if (!section || !(section->sh_flags & SHF_EXECINSTR) || record->st_value - section->sh_addr >= section->sh_size)
		return false;
	int type = ELF64_ST_TYPE(record->st_info);
	// Assembly often gives its functions no type. "$x" and ".L1" are the assembler's own marks.
	if (type == STT_NOTYPE)
		return name.left && name.pos[0] != '$' && name.pos[0] != '.';
	return type == STT_FUNC || type == STT_GNU_IFUNC;
}

static struct cursor find_entry_assembly(const struct elf_symbols *symbols)
{
	struct cursor records = cursor_over(symbols->records.data, symbols->records.size), assembly = { 0 };
	for (Elf64_Sym record; !assembly.left && elf_next_record(&records, &record, sizeof(record));)
		assembly = aot_name_entry_assembly(elf_symbols_name(symbols, &record));
	return assembly;
}

// `source` holds the symbols, and `file` the code. Only a complete table shows where a symbol without a size ends: in
// any other, the next function may be missing.
static void add_symbols(struct symtab *tab, const struct elf_file *file, const struct elf_file *source,
			const struct elf_symbols *symbols, bool is_complete)
{
	struct cursor records = cursor_over(symbols->records.data, symbols->records.size);
	CLEANUP(buffer_free) struct buffer code = { 0 };
	size_t measured = 0;
	const Elf64_Shdr *methods = native_aot_methods_section(source);
	struct cursor entry_assembly = methods ? find_entry_assembly(symbols) : (struct cursor){ 0 };
	CLEANUP(buffer_free) struct buffer method = { 0 };
	for (Elf64_Sym record; elf_next_record(&records, &record, sizeof(record));) {
		const Elf64_Shdr *section = elf_file_section_at(source, record.st_shndx);
		// Without sections, symtab_add_linked is left to check that the symbol lies in code.
		const Elf64_Shdr everything = { .sh_flags = SHF_EXECINSTR, .sh_size = UINT64_MAX };
		if (!source->section_count && record.st_shndx != SHN_UNDEF && record.st_shndx < SHN_LORESERVE)
			section = &everything;
		struct cursor name = elf_symbols_name(symbols, &record);
		if (!is_code(&record, section, name))
			continue;
		uint64_t size = record.st_size;
		if (!size && is_complete)
			size = MAX_UNSIZED_SIZE;
		else if (!size && measured++ < MAX_MEASURED_SYMBOLS)
			size = machine_code_function_size(
				elf_file_read_vaddr(file, record.st_value, MAX_MEASURED_SIZE, &code));
		else if (!size)
			size = 1;
		size = MIN(size, section->sh_size - (record.st_value - section->sh_addr));
		struct symtab_symbol symbol = {
			.start = record.st_value,
			.size = MIN(size, UINT32_MAX),
			.size_is_limit = !record.st_size,
			.binding = ELF64_ST_BIND(record.st_info) == STB_LOCAL ? SYMBOL_LOCAL : SYMBOL_GLOBAL,
		};
		if (ELF64_ST_TYPE(record.st_info) == STT_NOTYPE)
			symbol.binding = SYMBOL_LABEL;
		if (section == methods && aot_name_demangle(name, entry_assembly, &method)) {
			name = cursor_over(method.data, method.size);
			symbol.binding = SYMBOL_METHOD;
		}
		symtab_add_linked(tab, file, symbol, name);
	}
}

// Returns whether the source has a symbol table.
static bool add_full_table(struct symtab *tab, const struct elf_file *file, const struct elf_file *source)
{
	CLEANUP(elf_symbols_free) struct elf_symbols symbols = elf_symbols_read(source, SHT_SYMTAB);
	add_symbols(tab, file, source, &symbols, true);
	return symbols.records.size > 0;
}

static void add_go_functions(struct symtab *tab, const struct elf_file *file)
{
	CLEANUP(go_table_free) struct go_table table = go_table_read(file);
	struct go_function function;
	for (size_t i = 0; i < table.count && !tab->is_partial; i++)
		if (go_table_function(&table, i, &function))
			symtab_add_linked(tab, file,
					  (struct symtab_symbol){ .start = function.start, .size = function.size },
					  cursor_over(function.name, strlen(function.name)));
}

static uint64_t table_size(const struct elf_file *file)
{
	const Elf64_Shdr *section = elf_file_section_of_type(file, SHT_SYMTAB);
	return section ? section->sh_size : 0;
}

int symtab_create_elf(int fd, const struct debug_search *search, struct symtab **ret, struct error *err)
{
	CLEANUP(elf_file_close) struct elf_file file = { 0 };
	int rc = elf_file_open(fd, &file, err);
	if (rc < 0)
		return rc;
	struct symtab *tab = symtab_begin();
	// A file can keep a part of its symbols, as after `strip -x`, and have the rest elsewhere.
	bool has_table = add_full_table(tab, &file, &file);
	CLEANUP(closep) int debug_fd = search ? debug_file_find(&file, search) : -ENOENT;
	if (debug_fd < 0)
		debug_fd = debug_file_unpack(&file);
	CLEANUP(elf_file_close) struct elf_file debug = { 0 };
	struct error ignored;
	if (debug_fd >= 0 && elf_file_open(debug_fd, &debug, &ignored) == 0 &&
	    (!has_table || table_size(&file) < table_size(&debug)))
		has_table |= add_full_table(tab, &file, &debug);
	if (!has_table) {
		add_go_functions(tab, &file);
		symtab_add_aot_methods(tab, &file);
	}
	CLEANUP(elf_symbols_free) struct elf_symbols dynamic = elf_symbols_read(&file, SHT_DYNSYM);
	add_symbols(tab, &file, &file, &dynamic, false);
	symtab_add_plt(tab, &file, &dynamic);
	symtab_add_indirect(tab, &file, &dynamic);
	symtab_finish(tab);
	*ret = tab;
	return 0;
}

struct symtab *symtab_create_linked(int fd)
{
	struct symtab *tab = symtab_begin();
	CLEANUP(elf_file_close) struct elf_file file = { 0 };
	struct error ignored;
	if (elf_file_open_any_cpu(fd, &file, &ignored) < 0)
		return tab;
	// A debug file's segments have no bytes, so they are taken to lie at their addresses.
	for (size_t i = 0; i < file.segment_count; i++) {
		file.segments[i].p_offset = file.segments[i].p_vaddr;
		file.segments[i].p_filesz = file.segments[i].p_memsz;
	}
	add_full_table(tab, &file, &file);
	symtab_finish(tab);
	return tab;
}
