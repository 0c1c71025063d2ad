// This does not use libelf, which allocates whatever sizes the headers claim. A sparse file can claim any size.
#include "image/elf_file.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/memory_budget.h"

#define MAX_SEGMENTS 256
#define MAX_SECTION_NAMES_SIZE (1 << 20)
#define MAX_NOTES_SIZE (64 << 10)

struct cursor elf_file_read(const struct elf_file *file, uint64_t offset, uint64_t size, struct buffer *out)
{
	buffer_free(out);
	if (!size || size > ELF_MAX_PART_SIZE || offset > file->size || size > file->size - offset)
		return cursor_over(NULL, 0);
	*out = (struct buffer){ .data = memory_allocate_table(size), .size = size, .capacity = size };
	if (!out->data || file_read_at(file->fd, out->data, size, offset) < 0)
		buffer_free(out);
	return cursor_over(out->data, out->size);
}

struct cursor elf_file_read_section(const struct elf_file *file, const Elf64_Shdr *section, struct buffer *out)
{
	if (!section || section->sh_type == SHT_NOBITS || section->sh_flags & SHF_COMPRESSED)
		return elf_file_read(file, 0, 0, out);
	return elf_file_read(file, section->sh_offset, section->sh_size, out);
}

struct cursor elf_file_read_vaddr(const struct elf_file *file, uint64_t vaddr, uint64_t max_size, struct buffer *out)
{
	const Elf64_Phdr *segment = elf_file_segment_holding(file, vaddr);
	if (!segment)
		return elf_file_read(file, 0, 0, out);
	uint64_t skipped = vaddr - segment->p_vaddr;
	return elf_file_read(file, segment->p_offset + skipped, MIN(max_size, segment->p_filesz - skipped), out);
}

const Elf64_Shdr *elf_file_section_named(const struct elf_file *file, const char *name)
{
	struct cursor names = cursor_over(file->section_names.data, file->section_names.size);
	size_t size = strlen(name) + 1;
	for (size_t i = 0; file->sections && i < file->section_count; i++) {
		struct cursor at = cursor_at(names, file->sections[i].sh_name);
		const uint8_t *text = cursor_take(&at, size, 1);
		if (text && memcmp(text, name, size) == 0)
			return &file->sections[i];
	}
	return NULL;
}

const Elf64_Shdr *elf_file_section_of_type(const struct elf_file *file, uint32_t type)
{
	for (size_t i = 0; i < file->section_count; i++)
		if (file->sections[i].sh_type == type)
			return &file->sections[i];
	return NULL;
}

const Elf64_Shdr *elf_file_section_at(const struct elf_file *file, size_t index)
{
	return index != SHN_UNDEF && index < file->section_count ? &file->sections[index] : NULL;
}

const Elf64_Phdr *elf_file_segment_of_type(const struct elf_file *file, uint32_t type)
{
	for (size_t i = 0; i < file->segment_count; i++)
		if (file->segments[i].p_type == type)
			return &file->segments[i];
	return NULL;
}

const Elf64_Phdr *elf_file_segment_holding(const struct elf_file *file, uint64_t vaddr)
{
	for (size_t i = 0; i < file->segment_count; i++) {
		const Elf64_Phdr *segment = &file->segments[i];
		if (segment->p_type == PT_LOAD && vaddr - segment->p_vaddr < segment->p_filesz)
			return segment;
	}
	return NULL;
}

static void find_build_id(struct elf_file *file, uint64_t offset, uint64_t size)
{
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	struct cursor notes = elf_file_read(file, offset, MIN(size, MAX_NOTES_SIZE), &bytes);
	for (Elf64_Nhdr note; elf_next_record(&notes, &note, sizeof(note));) {
		const uint8_t *owner = cursor_take(&notes, ALIGN_UP((uint64_t)note.n_namesz, 4), 1);
		const uint8_t *id = cursor_take(&notes, ALIGN_UP((uint64_t)note.n_descsz, 4), 1);
		if (!owner || !id || note.n_type != NT_GNU_BUILD_ID || note.n_descsz > ELF_MAX_BUILD_ID_SIZE ||
		    note.n_namesz != sizeof(ELF_NOTE_GNU) || memcmp(owner, ELF_NOTE_GNU, note.n_namesz) != 0)
			continue;
		for (size_t i = 0; i < note.n_descsz; i++)
			snprintf(file->build_id + 2 * i, 3, "%02x", id[i]);
		return;
	}
}

static void read_build_id(struct elf_file *file)
{
	// A debug file's program headers may describe the file that it was split from.
	const Elf64_Shdr *section = elf_file_section_named(file, ".note.gnu.build-id");
	if (section)
		find_build_id(file, section->sh_offset, section->sh_size);
	for (size_t i = 0; i < file->segment_count && !file->build_id[0]; i++)
		if (file->segments[i].p_type == PT_NOTE)
			find_build_id(file, file->segments[i].p_offset, file->segments[i].p_filesz);
}

static void *read_table(const struct elf_file *file, uint64_t offset, size_t count, size_t item_size, size_t *ret_count)
{
	struct buffer table = { 0 };
	elf_file_read(file, offset, count * item_size, &table);
	*ret_count = table.data ? count : 0;
	return table.data;
}

static int open_for_cpu(int fd, bool is_any, struct elf_file *ret, struct error *err)
{
	struct stat status;
	if (fstat(fd, &status) < 0)
		return error_set(err, -errno, "cannot examine an ELF file");
	struct elf_file file = { .fd = fd, .size = status.st_size };
	const Elf64_Ehdr *header = &file.header;
	int rc = file_read_at(fd, &file.header, sizeof(file.header), 0);
	if (rc < 0 && rc != -ENODATA)
		return error_set(err, rc, "cannot read an ELF header");
	if (rc < 0 || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
	    header->e_ident[EI_DATA] != ELFDATA2LSB || (!is_any && header->e_machine != ELF_MACHINE))
		return error_say(err, ERROR_INPUT, -ENOEXEC, "not a 64-bit ELF file for this CPU");

	if (header->e_phentsize == sizeof(Elf64_Phdr))
		file.segments = read_table(&file, header->e_phoff, MIN(header->e_phnum, MAX_SEGMENTS),
					   sizeof(Elf64_Phdr), &file.segment_count);
	if (header->e_shentsize == sizeof(Elf64_Shdr) && header->e_shoff)
		file.sections =
			read_table(&file, header->e_shoff, header->e_shnum, sizeof(Elf64_Shdr), &file.section_count);
	const Elf64_Shdr *names = elf_file_section_at(&file, header->e_shstrndx);
	if (names && names->sh_size <= MAX_SECTION_NAMES_SIZE)
		elf_file_read_section(&file, names, &file.section_names);
	read_build_id(&file);
	*ret = file;
	return 0;
}

int elf_file_open(int fd, struct elf_file *ret, struct error *err)
{
	return open_for_cpu(fd, false, ret, err);
}

int elf_file_open_any_cpu(int fd, struct elf_file *ret, struct error *err)
{
	return open_for_cpu(fd, true, ret, err);
}

void elf_file_close(struct elf_file *file)
{
	free(file->segments);
	free(file->sections);
	buffer_free(&file->section_names);
	*file = (struct elf_file){ 0 };
}
