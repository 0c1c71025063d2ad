#include "unwind/elf_unwind.h"

#include "unwind/cfi_rule.h"
#include "unwind/code_rule.h"

struct code_segment {
	struct elf_segment start;
	uint64_t size;
};

struct elf_unwind {
	struct cfi_table cfi;
	struct bare_code bare_code;
	struct code_segment *segments;
	size_t segment_count;
	char *build_id;
};

int elf_unwind_create(int fd, struct elf_unwind **ret, struct error *err)
{
	CLEANUP(elf_file_close) struct elf_file file = { 0 };
	int rc = elf_file_open(fd, &file, err);
	if (rc < 0)
		return rc;
	struct elf_unwind *unwind = xcalloc(1, sizeof(*unwind));
	size_t capacity = 0;
	for (size_t i = 0; i < file.segment_count; i++) {
		const Elf64_Phdr *segment = &file.segments[i];
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			*ARRAY_PUSH(unwind->segments, unwind->segment_count, capacity) = (struct code_segment){
				.start = { .vaddr = segment->p_vaddr, .offset = segment->p_offset },
				.size = segment->p_filesz,
			};
	}
	unwind->build_id = xstrdup(file.build_id);
	cfi_table_read(&unwind->cfi, &file);
	bare_code_read(&unwind->bare_code, &file, &unwind->cfi);
	*ret = unwind;
	return 0;
}

void elf_unwind_destroy(struct elf_unwind *unwind)
{
	if (!unwind)
		return;
	cfi_table_free(&unwind->cfi);
	bare_code_free(&unwind->bare_code);
	free(unwind->segments);
	free(unwind->build_id);
	free(unwind);
}

static const struct elf_segment *segment_holding(const struct elf_unwind *unwind, uint64_t offset)
{
	for (size_t i = 0; i < unwind->segment_count; i++)
		if (offset - unwind->segments[i].start.offset < unwind->segments[i].size)
			return &unwind->segments[i].start;
	return NULL;
}

struct unwind_rule elf_unwind_find(struct elf_unwind *unwind, uint64_t offset)
{
	return elf_unwind_find_row(unwind, offset, &(uint64_t){ 0 });
}

struct unwind_rule elf_unwind_find_row(struct elf_unwind *unwind, uint64_t offset, uint64_t *size)
{
	*size = 1;
	const struct elf_segment *segment = segment_holding(unwind, offset);
	if (!segment)
		return (struct unwind_rule){ .kind = RULE_NONE };
	uint64_t vaddr = offset - segment->offset + segment->vaddr;
	struct cfi_entry entry;
	if (!cfi_table_find(&unwind->cfi, vaddr, &entry))
		return code_rule_at(&unwind->bare_code, vaddr);
	uint64_t end_vaddr;
	struct unwind_rule rule = cfi_rule_at(&entry, vaddr, &end_vaddr);
	*size = end_vaddr - vaddr;
	return rule;
}

bool elf_unwind_is_partial(const struct elf_unwind *unwind)
{
	return unwind->cfi.is_partial || unwind->bare_code.is_partial;
}

const char *elf_unwind_build_id(const struct elf_unwind *unwind)
{
	return unwind->build_id;
}

const struct elf_segment *elf_unwind_segment(const struct elf_unwind *unwind, uint64_t mapping_offset)
{
	// A mapping starts on a page boundary, which may lie before its segment.
	uint64_t page_size = getpagesize();
	for (size_t i = 0; i < unwind->segment_count; i++)
		if (unwind->segments[i].start.offset - mapping_offset < page_size)
			return &unwind->segments[i].start;
	return segment_holding(unwind, mapping_offset);
}
