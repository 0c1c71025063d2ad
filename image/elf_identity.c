#include "image/elf_identity.h"

struct elf_identity *elf_identity_create(const struct elf_file *file)
{
	struct elf_identity *identity =
		xcalloc(1, sizeof(*identity) + file->segment_count * sizeof(*identity->segments));
	memcpy(identity->build_id, file->build_id, sizeof(identity->build_id));
	for (size_t i = 0; i < file->segment_count; i++) {
		const Elf64_Phdr *header = &file->segments[i];
		if (header->p_type == PT_LOAD && header->p_flags & PF_X)
			identity->segments[identity->segment_count++] = (struct elf_segment){
				.vaddr = header->p_vaddr,
				.offset = header->p_offset,
				.size = header->p_filesz,
			};
	}
	return identity;
}

const struct elf_segment *elf_identity_segment_holding(const struct elf_identity *identity, uint64_t offset)
{
	for (size_t i = 0; i < identity->segment_count; i++)
		if (offset - identity->segments[i].offset < identity->segments[i].size)
			return &identity->segments[i];
	return NULL;
}

const struct elf_segment *elf_identity_mapped_segment(const struct elf_identity *identity, uint64_t mapping_offset)
{
	// A mapping starts on a page boundary, which may lie before its segment.
	uint64_t page_size = getpagesize();
	for (size_t i = 0; i < identity->segment_count; i++)
		if (identity->segments[i].offset - mapping_offset < page_size)
			return &identity->segments[i];
	return elf_identity_segment_holding(identity, mapping_offset);
}
