// Compares the rules derived from an ELF file's machine code with its call frame information, at the instructions
// whose hexadecimal addresses come on standard input.
#include <fcntl.h>
#include <stdio.h>

#include "unwind/cfi_rule.h"
#include "unwind/code_rule.h"

// A register that has been pushed but not yet changed is in both places.
static bool is_compatible(struct saved_register a, struct saved_register b)
{
	return a.where != SAVED_AT_CFA || b.where != SAVED_AT_CFA || a.offset == b.offset;
}

int main(int argc, char **argv)
{
	CLEANUP(elf_file_close) struct elf_file file = { 0 };
	struct error err;
	if (argc != 2 || elf_file_open(open(argv[1], O_RDONLY), &file, &err) < 0)
		return 1;
	CLEANUP(cfi_table_free) struct cfi_table table = { 0 };
	CLEANUP(uncovered_code_free) struct uncovered_code code = { 0 };
	uncovered_code_read(&code, &file, &table, NULL);
	cfi_table_read(&table, &file);
	size_t same = 0, different = 0, unsure = 0, other_register = 0;
	for (char line[64]; fgets(line, sizeof(line), stdin);) {
		uint64_t vaddr = strtoull(line, NULL, 16), end_vaddr;
		struct cfi_entry entry;
		if (!cfi_table_find(&table, vaddr, &entry))
			continue;
		struct unwind_rule truth = cfi_rule_at(&entry, vaddr, NULL, &end_vaddr),
				   rule = code_rule_at(&code, vaddr);
		if (truth.kind != RULE_OFFSET)
			continue;
		if (rule.kind == RULE_NONE) {
			unsure++;
		} else if (rule.kind == RULE_OFFSET && rule.cfa_register != truth.cfa_register) {
			other_register++;
		} else if (rule.cfa_offset == truth.cfa_offset && is_compatible(rule.fp, truth.fp) &&
			   is_compatible(rule.base, truth.base)) {
			same++;
		} else {
			different++;
			printf("%lx: CFA offset %d, not %d\n", vaddr, rule.cfa_offset, truth.cfa_offset);
		}
	}
	printf("same %zu, different %zu, unsure %zu, other register %zu\n", same, different, unsure, other_register);
	return 0;
}
