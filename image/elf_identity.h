// What identifies an ELF file's code to a reader of a trace: its build id, and the link-time addresses of its
// executable segments. It needs no descriptor, and is immutable once created.
#pragma once
#include "image/elf_file.h"

// An executable PT_LOAD.
struct elf_segment {
	uint64_t vaddr;
	uint64_t offset;
	uint64_t size; // In the file.
};

struct elf_identity {
	char build_id[ELF_BUILD_ID_TEXT_SIZE]; // In hexadecimal; "" if the file has none.
	size_t segment_count;
	struct elf_segment segments[];
};

// Takes everything from the headers that elf_file_open has read. Release the result with free.
struct elf_identity *elf_identity_create(const struct elf_file *file);

// The segment that holds the byte at this offset of the file, or NULL.
const struct elf_segment *elf_identity_segment_holding(const struct elf_identity *identity, uint64_t offset);
// The segment that a mapping from this offset shows, or NULL.
const struct elf_segment *elf_identity_mapped_segment(const struct elf_identity *identity, uint64_t mapping_offset);
