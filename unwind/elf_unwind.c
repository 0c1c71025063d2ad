#include "unwind/elf_unwind.h"

#include "unwind/aot_rules.h"
#include "unwind/arch.h"
#include "unwind/arm64_libc.h"
#include "unwind/cfi_rule.h"
#include "unwind/code_rule.h"
#include "unwind/go_rules.h"

struct elf_unwind {
	const struct elf_identity *identity;
	struct cfi_table cfi;
	struct map known_rules;
	struct go_rules go;
	struct uncovered_code uncovered_code;
	struct aot_rules aot;
};

struct elf_unwind *elf_unwind_create(const struct elf_file *file, const struct elf_identity *identity)
{
	struct elf_unwind *unwind = xcalloc(1, sizeof(*unwind));
	unwind->identity = identity;
	cfi_table_read(&unwind->cfi, file);
	go_rules_read(&unwind->go, file);
	uncovered_code_read(&unwind->uncovered_code, file, &unwind->cfi, HAS_LINK_REGISTER ? NULL : &unwind->go);
	unwind->aot = aot_rules_read(file, &unwind->cfi);
	return unwind;
}

void elf_unwind_destroy(struct elf_unwind *unwind)
{
	if (!unwind)
		return;
	cfi_table_free(&unwind->cfi);
	map_free_with_values(&unwind->known_rules);
	go_rules_free(&unwind->go);
	uncovered_code_free(&unwind->uncovered_code);
	free(unwind);
}

struct unwind_rule elf_unwind_find_row(struct elf_unwind *unwind, uint64_t offset, uint64_t *size)
{
	*size = 1;
	const struct elf_segment *segment = elf_identity_segment_holding(unwind->identity, offset);
	if (!segment)
		return (struct unwind_rule){ .kind = RULE_NONE };
	uint64_t vaddr = offset - segment->offset + segment->vaddr;
	uint64_t end_vaddr;
	struct unwind_rule rule = go_rule_at(&unwind->go, vaddr, &end_vaddr);
	if (rule.kind == RULE_NONE) {
		struct cfi_entry entry;
		if (!cfi_table_find(&unwind->cfi, vaddr, &entry))
			return code_rule_at(&unwind->uncovered_code, vaddr);
		rule = HAS_LINK_REGISTER ? arm64_libc_rule_at(&entry, vaddr, &unwind->known_rules, &end_vaddr)
					 : cfi_rule_at(&entry, vaddr, &unwind->known_rules, &end_vaddr);
	}
	*size = end_vaddr - vaddr;
	if (aot_rules_hold_fault_handler(&unwind->aot, vaddr))
		rule.kind = RULE_GENERAL;
	return rule;
}

bool elf_unwind_find_whole_row(const struct elf_unwind *unwind, uint64_t offset, struct cfi_row *ret)
{
	const struct elf_segment *segment = elf_identity_segment_holding(unwind->identity, offset);
	if (!segment)
		return false;
	uint64_t vaddr = offset - segment->offset + segment->vaddr;
	struct cfi_entry entry;
	if (!cfi_table_find(&unwind->cfi, vaddr, &entry))
		return false;
	if (!aot_rules_hold_fault_handler(&unwind->aot, vaddr))
		return cfi_row_at(&entry, vaddr, ret);
	aot_fault_handler_row(&entry, vaddr, ret);
	return true;
}

bool elf_unwind_omits_epilogues(const struct elf_unwind *unwind, uint64_t offset)
{
	return offset - unwind->aot.methods_offset < unwind->aot.methods_size;
}

struct unwind_rule elf_unwind_find_epilogue(const struct elf_unwind *unwind, uint64_t offset,
					    const struct code_point *point)
{
	uint64_t start, end;
	if (!elf_unwind_find_function(unwind, offset, &start, &end))
		return (struct unwind_rule){ .kind = RULE_NONE };
	return aot_epilogue_rule(offset - start, end - start, point);
}

bool elf_unwind_find_function(const struct elf_unwind *unwind, uint64_t offset, uint64_t *start, uint64_t *end)
{
	const struct elf_segment *segment = elf_identity_segment_holding(unwind->identity, offset);
	struct cfi_entry entry;
	if (!segment || !cfi_table_find(&unwind->cfi, offset - segment->offset + segment->vaddr, &entry) ||
	    entry.start < segment->vaddr)
		return false;
	*start = entry.start - segment->vaddr + segment->offset;
	*end = *start + entry.size;
	return true;
}

bool elf_unwind_is_partial(const struct elf_unwind *unwind)
{
	return unwind->cfi.is_partial || unwind->go.is_partial || unwind->uncovered_code.is_partial;
}
