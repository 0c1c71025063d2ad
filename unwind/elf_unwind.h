// The unwind rules of one ELF file. Creating it reads the disk; no other call does, and none needs the descriptor. It
// may move between threads, but only one uses it at a time.
//
// Addresses are offsets in the file, which is what a mapping gives: offset = address - start + mapping's offset.
#pragma once
#include "image/elf_identity.h"
#include "unwind/cfi_row.h"
#include "unwind/managed_unwind.h"

struct elf_unwind;

// Borrows the file for this call only; its identity must outlive the result. A file without tables or code gives only
// RULE_NONE.
struct elf_unwind *elf_unwind_create(const struct elf_file *file, const struct elf_identity *identity);
void elf_unwind_destroy(struct elf_unwind *unwind);

// The rule that holds before the instruction at offset runs, and in *size for how many bytes from there on it holds.
// For a return address, pass the offset before it. Slow: cache the answer.
struct unwind_rule elf_unwind_find_row(struct elf_unwind *unwind, uint64_t offset, uint64_t *size);
// The same with every register. False if no table describes the instruction.
bool elf_unwind_find_whole_row(const struct elf_unwind *unwind, uint64_t offset, struct cfi_row *ret);

// A NativeAOT method's table does not describe its epilogues. The rule is RULE_NONE outside one.
bool elf_unwind_omits_epilogues(const struct elf_unwind *unwind, uint64_t offset);
struct unwind_rule elf_unwind_find_epilogue(const struct elf_unwind *unwind, uint64_t offset,
					    const struct code_point *point);

// The extent of the function that holds the offset, as its unwind table has it. False if no entry covers it.
// Unlike the other calls, any thread may make this one at any time.
bool elf_unwind_find_function(const struct elf_unwind *unwind, uint64_t offset, uint64_t *start, uint64_t *end);

// Whether a size limit left some of the file's code without rules.
bool elf_unwind_is_partial(const struct elf_unwind *unwind);
