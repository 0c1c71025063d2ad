// Where functions start and end, by the index that the linker makes of an ELF file's unwind tables.
#pragma once
#include "image/elf_file.h"

// Reads .eh_frame_hdr into `bytes`. The result is empty if the file has none in the usual encoding.
struct cursor function_index_read(const struct elf_file *file, struct buffer *bytes);
// The size of the function that starts at this link-time address; 0 if none does.
uint32_t function_index_size_at(const struct elf_file *file, struct cursor index, uint64_t vaddr);
