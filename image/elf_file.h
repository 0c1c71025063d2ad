// The headers of an ELF file, and bounded reads of its parts. Nothing is mapped, and no size is trusted.
#pragma once
#include <elf.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"

#if defined(__x86_64__)
#define ELF_MACHINE EM_X86_64
#else
#define ELF_MACHINE EM_AARCH64
#endif

#define ELF_MAX_PART_SIZE (UINT64_C(256) << 20)
#define ELF_MAX_BUILD_ID_SIZE 64
#define ELF_BUILD_ID_TEXT_SIZE (2 * ELF_MAX_BUILD_ID_SIZE + 1)

struct elf_file {
	int fd; // Borrowed.
	uint64_t size;
	Elf64_Ehdr header;
	Elf64_Phdr *segments;
	size_t segment_count;
	Elf64_Shdr *sections;
	size_t section_count; // 0 if the table is missing or damaged: a program runs without it.
	struct buffer section_names;
	char build_id[ELF_BUILD_ID_TEXT_SIZE]; // In hexadecimal, or "".
};

// -ENOEXEC if it is not ELF for this CPU.
MUST_CHECK int elf_file_open(int fd, struct elf_file *ret, struct error *err);
// For a debug file, whose code is not looked at.
MUST_CHECK int elf_file_open_any_cpu(int fd, struct elf_file *ret, struct error *err);
// Accepts a zeroed struct. Also serves as a CLEANUP guard.
void elf_file_close(struct elf_file *file);

// These replace the contents of `out` and return a cursor over them, which is empty if the part cannot be read.
struct cursor elf_file_read(const struct elf_file *file, uint64_t offset, uint64_t size, struct buffer *out);
// The section may be NULL. Compressed sections are not read.
struct cursor elf_file_read_section(const struct elf_file *file, const Elf64_Shdr *section, struct buffer *out);
// Reads from a link-time address to the end of its segment, or max_size bytes if that is less.
struct cursor elf_file_read_vaddr(const struct elf_file *file, uint64_t vaddr, uint64_t max_size, struct buffer *out);

// Each returns the first match, or NULL.
const Elf64_Shdr *elf_file_section_named(const struct elf_file *file, const char *name);
const Elf64_Shdr *elf_file_section_of_type(const struct elf_file *file, uint32_t type);
const Elf64_Shdr *elf_file_section_at(const struct elf_file *file, size_t index);
const Elf64_Phdr *elf_file_segment_of_type(const struct elf_file *file, uint32_t type);
// The PT_LOAD whose bytes in the file appear at this address.
const Elf64_Phdr *elf_file_segment_holding(const struct elf_file *file, uint64_t vaddr);

// Copies the next record of a table. False at its end.
static inline bool elf_next_record(struct cursor *table, void *record, size_t size)
{
	const uint8_t *bytes = cursor_take(table, 1, size);
	if (bytes)
		memcpy(record, bytes, size);
	return bytes;
}
