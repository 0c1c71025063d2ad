// The unwind rules and identity of one ELF file. Creating it reads the disk; no other call does, and none needs the
// descriptor. It may move between threads, but only one uses it at a time.
//
// Addresses are offsets in the file, which is what a mapping gives: offset = address - start + mapping's offset.
#pragma once
#include <stdbool.h>

#include "base/error.h"
#include "unwind/unwind_rule.h"

struct elf_unwind;

struct elf_segment {
	uint64_t vaddr;
	uint64_t offset;
};

// Borrows fd for this call only. -ENOEXEC if it is not ELF for this CPU; a file without tables gives only RULE_NONE.
MUST_CHECK int elf_unwind_create(int fd, struct elf_unwind **ret, struct error *err);
void elf_unwind_destroy(struct elf_unwind *unwind);

// The rule that holds before the instruction at offset runs. For a return address, pass the offset before it.
// Slow: cache the answer.
struct unwind_rule elf_unwind_find(struct elf_unwind *unwind, uint64_t offset);

// The same, and in *size for how many bytes from that offset on the rule holds.
struct unwind_rule elf_unwind_find_row(struct elf_unwind *unwind, uint64_t offset, uint64_t *size);

// Whether a size limit left some of the file's code without rules.
bool elf_unwind_is_partial(const struct elf_unwind *unwind);
// In hexadecimal; "" if the file has none.
const char *elf_unwind_build_id(const struct elf_unwind *unwind);
// The executable PT_LOAD that a mapping from this offset shows, or NULL.
const struct elf_segment *elf_unwind_segment(const struct elf_unwind *unwind, uint64_t mapping_offset);
