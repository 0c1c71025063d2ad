// Where the call frame information of a NativeAOT program for x86-64 is wrong: in the epilogues of its methods, and in
// the function that turns a fault into an exception. A zeroed struct stands for any other file.
#pragma once
#include "unwind/cfi_row.h"
#include "unwind/cfi_table.h"
#include "unwind/managed_unwind.h"

struct aot_rules {
	uint64_t methods_offset, methods_size;
	uint64_t fault_handler_vaddr, fault_handler_size;
};

struct aot_rules aot_rules_read(const struct elf_file *file, const struct cfi_table *table);

static inline bool aot_rules_hold_fault_handler(const struct aot_rules *rules, uint64_t vaddr)
{
	return vaddr - rules->fault_handler_vaddr < rules->fault_handler_size;
}

// For an instruction at that offset in a method of that size. RULE_NONE unless it is part of an epilogue.
struct unwind_rule aot_epilogue_rule(uint32_t offset, uint32_t size, const struct code_point *point);
// The entry is the fault handler's.
void aot_fault_handler_row(const struct cfi_entry *entry, uint64_t vaddr, struct cfi_row *ret);
