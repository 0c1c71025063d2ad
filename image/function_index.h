// Where functions start and end, by the index that the linker makes of an ELF file's unwind tables.
#pragma once
#include "image/elf_file.h"

// Reads .eh_frame_hdr into `bytes`. The result is empty if the file has none in the usual encoding.
struct cursor function_index_read(const struct elf_file *file, struct buffer *bytes);

struct indexed_function {
	uint32_t size;
	uint64_t language_data; // The address of its LSDA, if that is a relative pointer of four bytes; 0 without one.
};

// The function that starts at this link-time address. Its size is 0 if none does.
struct indexed_function function_index_find(const struct elf_file *file, struct cursor index, uint64_t vaddr);
