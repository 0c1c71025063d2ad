// A program that consists of a table of Go's, at GO_TABLE_ADDRESS.
#pragma once
#include <sys/mman.h>

#include "base/alloc.h"
#include "base/file.h"
#include "image/elf_file.h"

#define GO_TABLE_ADDRESS 0x800000

// The caller closes its descriptor too.
static inline struct elf_file go_file_of(const void *table, size_t size, const char *section_name)
{
	struct elf_file file = { .fd = memfd_create("table", 0), .size = size, .segment_count = 1, .section_count = 2 };
	if (file_write_all(file.fd, table, size) < 0)
		abort();
	file.segments = xmemdup(&(Elf64_Phdr){ .p_type = PT_LOAD, .p_vaddr = GO_TABLE_ADDRESS, .p_filesz = size },
				sizeof(Elf64_Phdr));
	const Elf64_Shdr sections[] = {
		{ .sh_type = SHT_PROGBITS },
		{ .sh_name = sizeof(".go.buildinfo"),
		  .sh_type = SHT_PROGBITS,
		  .sh_addr = GO_TABLE_ADDRESS,
		  .sh_size = size },
	};
	file.sections = xmemdup(sections, sizeof(sections));
	buffer_put(&file.section_names, ".go.buildinfo", sizeof(".go.buildinfo"));
	buffer_put(&file.section_names, section_name, strlen(section_name) + 1);
	return file;
}
