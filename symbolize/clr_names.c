#include "symbolize/clr_names.h"

#include "base/alloc.h"
#include "base/file.h"
#include "symbolize/clr_reader.h"

#define MAX_EXPORT_NAMES_SIZE (1 << 20)
#define VERSION_MARK "@(#)Version "
#define MAX_VERSION_SIZE 128

static bool is_runtime(const struct elf_file *file)
{
	static const char export[] = "g_dacTable"; // For debuggers.
	const Elf64_Shdr *section = elf_file_section_named(file, ".dynstr");
	if (!section || section->sh_size > MAX_EXPORT_NAMES_SIZE)
		return false;
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	struct cursor names = elf_file_read_section(file, section, &bytes);
	return names.left && memmem(names.pos, names.left, export, sizeof(export));
}

// The text is a variable's, so it lies among the data.
static bool is_same_version(const struct elf_layout *a, const struct elf_layout *b)
{
	struct cursor data = elf_layout_at(a, a->data_start), other = elf_layout_at(b, b->data_start);
	const char *mark = data.left ? memmem(data.pos, data.left, VERSION_MARK, strlen(VERSION_MARK)) : NULL;
	return mark && other.left &&
	       memmem(other.pos, other.left, mark,
		      strnlen(mark, MIN(MAX_VERSION_SIZE, (char *)a->bytes + a->size - mark)));
}

static void name_helpers(struct clr_reader *reader, const struct debug_search *search)
{
	if (!search || !search->path || strcmp(basename(search->path), "libcoreclr.so") != 0) {
		clr_name_helpers(reader, &reader->layout);
		return;
	}
	CLEANUP(freep)
	char *path = xasprintf("%.*slibclrjit.so", (int)(basename(search->path) - search->path), search->path);
	for (size_t i = 0; i < search->root_count; i++) {
		CLEANUP(closep) int fd = file_open_in_root(search->root_fds[i], path, 0);
		CLEANUP(elf_file_close) struct elf_file file = { 0 };
		if (fd < 0 || elf_file_open(fd, &file, &(struct error){ 0 }) < 0)
			continue;
		CLEANUP(elf_layout_free) struct elf_layout jit = elf_layout_read(&file);
		if (is_same_version(&reader->layout, &jit)) { // An upgrade may have replaced it since it was loaded.
			clr_name_helpers(reader, &jit);
			return;
		}
	}
}

struct symtab *clr_names_create(int fd, const struct debug_search *search, struct function_finder finder)
{
	CLEANUP(elf_file_close) struct elf_file file = { 0 };
	if (elf_file_open(fd, &file, &(struct error){ 0 }) < 0 || !is_runtime(&file))
		return NULL;
	CLEANUP(elf_layout_free) struct elf_layout layout = elf_layout_read(&file);
	const Elf64_Phdr *code = elf_file_segment_holding(&file, layout.code_start);
	if (!layout.code_end || !code)
		return NULL;
	struct clr_reader reader = { layout, code->p_offset - code->p_vaddr, finder, symtab_begin() };
	clr_name_calls(&reader);
	name_helpers(&reader, search);
	clr_name_landmarks(&reader);
	symtab_finish(reader.names);
	return reader.names;
}
