#include "image/allocator_functions.h"

#include "image/elf_symbols.h"
#include "image/machine_code.h"

#define ENTRY_CODE_SIZE 64

// reallocarray is not here, since both libraries pass it on to realloc.
static const struct {
	const char *name;
	enum native_function function;
} names[MAX_ALLOCATOR_FUNCTIONS] = {
	{ "free", NATIVE_FREE },	 { "munmap", NATIVE_MUNMAP },
	{ "realloc", NATIVE_REALLOC },	 { "mremap", NATIVE_MREMAP },
	{ "calloc", NATIVE_CALLOC },	 { "posix_memalign", NATIVE_POSIX_MEMALIGN },
	{ "valloc", NATIVE_MALLOC },	 { "pvalloc", NATIVE_MALLOC },
	{ "memalign", NATIVE_MEMALIGN }, { "aligned_alloc", NATIVE_MEMALIGN },
	{ "mmap", NATIVE_MMAP },	 { "malloc", NATIVE_MALLOC },
};

// False unless it finds the first and the last of the names.
static bool find_symbols(const struct elf_file *file, uint32_t section_type, Elf64_Sym *found)
{
	CLEANUP(elf_symbols_free) struct elf_symbols symbols = elf_symbols_read(file, section_type);
	struct cursor table = cursor_over(symbols.records.data, symbols.records.size);
	for (Elf64_Sym symbol; elf_next_record(&table, &symbol, sizeof(symbol));) {
		if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
			continue;
		struct cursor name = elf_symbols_name(&symbols, &symbol);
		for (size_t i = 0; i < ARRAY_SIZE(names); i++)
			if (name.left == strlen(names[i].name) && memcmp(name.pos, names[i].name, name.left) == 0 &&
			    (!found[i].st_value || ELF64_ST_BIND(symbol.st_info) != STB_LOCAL))
				found[i] = symbol;
	}
	return found[0].st_value && found[ARRAY_SIZE(names) - 1].st_value;
}

size_t allocator_functions_find(const struct elf_file *file, struct allocator_function ret[MAX_ALLOCATOR_FUNCTIONS])
{
	Elf64_Sym symbols[ARRAY_SIZE(names)] = { 0 };
	if (!find_symbols(file, SHT_DYNSYM, symbols) && !find_symbols(file, SHT_SYMTAB, symbols))
		return 0;
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	size_t count = 0;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		uint64_t start = symbols[i].st_value, size = symbols[i].st_size;
		bool is_alias = false;
		for (size_t earlier = 0; earlier < i; earlier++)
			is_alias |= symbols[earlier].st_value == start;
		if (!start || is_alias)
			continue;
		const Elf64_Phdr *segment = elf_file_segment_holding(file, start);
		if (!segment || !(segment->p_flags & PF_X))
			return 0;
		uint64_t address =
			start +
			machine_code_probe_offset(elf_file_read_vaddr(file, start, MIN(size, ENTRY_CODE_SIZE), &bytes));
		if (NATIVE_IS_FOR_MAPPINGS(names[i].function)) {
			start = segment->p_vaddr;
			size = segment->p_filesz;
		}
		ret[count++] = (struct allocator_function){
			address - segment->p_vaddr + segment->p_offset,
			{ { names[i].function, .own_before = MIN(address - start, NATIVE_MAX_REACH),
			    .own_after = MIN(start + size - address, NATIVE_MAX_REACH) } }
		};
	}
	return count;
}
