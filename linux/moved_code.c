// The rest of the file is still mapped. Its data, which follows the code, tells where the file was loaded.
#include "linux/moved_code.h"

#include "image/elf_file.h"
#include "linux/process_memory.h"

#define MAX_SEGMENT_GAP (4 << 20)
#define MAX_EXAMINED 16 // Each costs a file's headers.
#define COMPARED_SIZE 64

static bool differs_from_file(pid_t pid, uint64_t address, const struct elf_file *file, uint64_t vaddr)
{
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	struct cursor original = elf_file_read_vaddr(file, vaddr, COMPARED_SIZE, &bytes);
	uint8_t present[COMPARED_SIZE];
	// Without the right to read the memory, its place within the file's code has to do.
	ssize_t size = process_memory_read(pid, address, present, original.left);
	return !original.left || (size > 0 && memcmp(present, original.pos, size) != 0);
}

static bool restore_with_bias(pid_t pid, struct mapping *moved, const struct elf_file *file, uint64_t bias)
{
	uint64_t page_size = getpagesize();
	for (const Elf64_Phdr *code = file->segments; code < file->segments + file->segment_count; code++) {
		uint64_t code_start = bias + code->p_vaddr;
		uint64_t start = MAX(moved->start, code_start), end = MIN(moved->end, code_start + code->p_filesz);
		if (code->p_type != PT_LOAD || !(code->p_flags & PF_X) || start >= end ||
		    differs_from_file(pid, start + (end - start) / 2, file, start + (end - start) / 2 - bias))
			continue;
		moved->start = start & ~(page_size - 1);
		moved->end = ALIGN_UP(end, page_size);
		moved->offset = code->p_offset + (moved->start - code_start);
		return true;
	}
	return false;
}

static void restore(pid_t pid, struct mapping *moved, const struct mapping *next)
{
	CLEANUP(freep) char *path = path_without_deleted(next->path);
	struct mapping sought = *next;
	sought.path = path;
	CLEANUP(closep) int fd = mapping_open_file(&sought, &pid, 1);
	CLEANUP(elf_file_close) struct elf_file file = { 0 };
	if (fd < 0 || elf_file_open(fd, &file, &(struct error){ 0 }) < 0)
		return;
	// Two segments can share the page of the file at which `next` starts.
	for (const Elf64_Phdr *segment = file.segments; segment < file.segments + file.segment_count; segment++) {
		bool shows_it = segment->p_type == PT_LOAD && next->offset < segment->p_offset + segment->p_filesz &&
				segment->p_offset < next->offset + getpagesize();
		uint64_t bias = next->start - (segment->p_vaddr + (next->offset - segment->p_offset));
		if (shows_it && restore_with_bias(pid, moved, &file, bias)) {
			moved->is_moved = true;
			moved->file = next->file;
			moved->path = next->path;
			return;
		}
	}
}

void moved_code_restore(pid_t pid, struct mapping *mappings, size_t count)
{
	const struct mapping *next = NULL; // The nearest mapping of a file above.
	for (size_t i = count, examined = 0; i-- && examined < MAX_EXAMINED;) {
		struct mapping *mapping = &mappings[i];
		if (!mapping_is_anonymous(mapping)) {
			next = mapping;
		} else if (mapping->executable && next && next->offset &&
			   next->start - mapping->end <= MAX_SEGMENT_GAP) {
			examined++;
			restore(pid, mapping, next);
			next = mapping_is_anonymous(mapping) ? next : mapping;
		}
	}
}
