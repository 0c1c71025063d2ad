// A stripped file exports some functions only by way of others. An IFUNC symbol, such as memcpy, is a resolver that
// chooses among unnamed implementations. The vDSO's functions may be a mere jump to their unnamed body.
#include "image/function_index.h"
#include "image/machine_code.h"
#include "symbolize/symtab_elf.h"

#define MAX_RESOLVER_SIZE 1024
#define MAX_RESOLVERS 1024
#define MAX_TARGETS 32
#define VDSO_PREFIX "__vdso_"

void symtab_add_indirect(struct symtab *tab, const struct elf_file *file, const struct elf_symbols *dynamic)
{
	CLEANUP(buffer_free) struct buffer index_bytes = { 0 };
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	struct cursor index = { 0 }, records = cursor_over(dynamic->records.data, dynamic->records.size);
	size_t resolvers = 0;
	for (Elf64_Sym record; resolvers < MAX_RESOLVERS && elf_next_record(&records, &record, sizeof(record));) {
		struct cursor name = elf_symbols_name(dynamic, &record);
		bool is_vdso =
			name.left > strlen(VDSO_PREFIX) && memcmp(name.pos, VDSO_PREFIX, strlen(VDSO_PREFIX)) == 0;
		if (record.st_shndx == SHN_UNDEF || (ELF64_ST_TYPE(record.st_info) != STT_GNU_IFUNC && !is_vdso))
			continue;
		if (!resolvers++)
			index = function_index_read(file, &index_bytes);
		struct cursor code =
			elf_file_read_vaddr(file, record.st_value, MIN(record.st_size, MAX_RESOLVER_SIZE), &bytes);
		uint64_t targets[MAX_TARGETS];
		size_t count = 1;
		if (is_vdso) {
			cursor_skip(&name, strlen(VDSO_PREFIX));
			targets[0] = machine_code_jump_target(code, record.st_value);
		} else {
			count = machine_code_taken_addresses(code, record.st_value, targets, MAX_TARGETS);
		}
		for (size_t i = 0; i < count; i++) {
			struct symtab_symbol symbol = { .start = targets[i],
							.size = function_index_find(file, index, targets[i]).size,
							.binding = SYMBOL_INFERRED };
			symtab_add_linked(tab, file, symbol, name);
		}
	}
}
