#include "image/elf_layout.h"

#include <ctype.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/memory_budget.h"

#define MAX_SIZE (32 << 20)
#define MAX_SEGMENTS 32
#define MAX_SECTIONS 128
#define MAX_IDENTIFIER_SIZE 128
#define RELATIVE (ELF_MACHINE == EM_X86_64 ? R_X86_64_RELATIVE : R_AARCH64_RELATIVE)

static void relocate(struct elf_layout *layout, const struct elf_file *file)
{
	const Elf64_Shdr *section = elf_file_section_named(file, ".rela.dyn");
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	struct cursor table =
		elf_file_read_section(file, section && section->sh_size < layout->size ? section : NULL, &bytes);
	for (Elf64_Rela entry; elf_next_record(&table, &entry, sizeof(entry));)
		if (ELF64_R_TYPE(entry.r_info) == RELATIVE &&
		    elf_layout_at(layout, entry.r_offset).left >= sizeof(uint64_t))
			memcpy(layout->bytes + entry.r_offset, &entry.r_addend, sizeof(uint64_t));
}

static bool holds_data(const struct elf_layout *layout, const Elf64_Shdr *section)
{
	const struct elf_file *file = layout->file;
	return section->sh_type == SHT_PROGBITS && (section->sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC &&
	       elf_layout_at(layout, section->sh_addr).left >= section->sh_size &&
	       section != elf_file_section_named(file, ".eh_frame") &&
	       section != elf_file_section_named(file, ".eh_frame_hdr") &&
	       section != elf_file_section_named(file, ".gcc_except_table");
}

struct elf_layout elf_layout_read(const struct elf_file *file)
{
	struct elf_layout layout = { .file = file, .data_start = MAX_SIZE };
	for (size_t i = 0; i < file->segment_count; i++) {
		const Elf64_Phdr *segment = &file->segments[i];
		if (segment->p_type != PT_LOAD)
			continue;
		if (i >= MAX_SEGMENTS || segment->p_vaddr > MAX_SIZE || segment->p_filesz > MAX_SIZE - segment->p_vaddr)
			return (struct elf_layout){ 0 };
		layout.size = MAX(layout.size, segment->p_vaddr + segment->p_filesz);
		if (segment->p_flags & PF_W)
			layout.data_start = MIN(layout.data_start, ALIGN_UP(segment->p_vaddr, sizeof(uint64_t)));
		if (segment->p_flags & PF_X && segment->p_filesz > layout.code_end - layout.code_start) {
			layout.code_start = segment->p_vaddr;
			layout.code_end = segment->p_vaddr + segment->p_filesz;
		}
	}
	if (!layout.size || file->section_count > MAX_SECTIONS ||
	    !memory_has_room_for_table(layout.size - (layout.code_end - layout.code_start)))
		return (struct elf_layout){ 0 };
	// calloc would clear a block that it reuses, and so make all of it resident.
	layout.bytes = mmap(NULL, layout.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (layout.bytes == MAP_FAILED)
		return (struct elf_layout){ 0 };
	madvise(layout.bytes, layout.size, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < file->section_count; i++) {
		const Elf64_Shdr *section = &file->sections[i];
		if (section->sh_size && holds_data(&layout, section) &&
		    file_read_at(file->fd, layout.bytes + section->sh_addr, section->sh_size, section->sh_offset) < 0) {
			elf_layout_free(&layout);
			return layout;
		}
	}
	relocate(&layout, file);
	return layout;
}

void elf_layout_free(struct elf_layout *layout)
{
	if (layout->bytes)
		munmap(layout->bytes, layout->size);
	*layout = (struct elf_layout){ 0 };
}

const char *elf_layout_identifier(const struct elf_layout *layout, uint64_t address)
{
	uint64_t target = elf_layout_word(layout, address);
	// An address outside the file gives 0 too.
	if (!target)
		return NULL;
	struct cursor text = elf_layout_constant_at(layout, target);
	for (size_t i = 0; i < MIN(text.left, MAX_IDENTIFIER_SIZE); i++) {
		if (!text.pos[i])
			return i ? (const char *)text.pos : NULL;
		if (!isalnum(text.pos[i]) && text.pos[i] != '_' && text.pos[i] != '.')
			break;
	}
	return NULL;
}
