#include "trace/debug_files.h"

#include <fcntl.h>

#include "base/file.h"
#include "image/pe_debug.h"

#define NOT_SOUGHT "its debug file was not looked for"
#define FROM_SOURCE "--symbols"

void debug_file_free(struct debug_file *file)
{
	free(file->origin);
	free(file->problem);
	portable_pdb_destroy(file->pdb);
	closep(&file->fd);
	symtab_destroy(file->symtab);
	dwarf_reader_destroy(file->dwarf);
}

// That a file was refused says more than that another was not found.
PRINTF(3, 4) static void set_problem(struct debug_file *file, bool is_refusal, const char *format, ...)
{
	if (file->is_refused && !is_refusal)
		return;
	free(file->problem);
	file->problem = FORMAT_ARGUMENTS(format);
	file->is_refused = is_refusal;
}

static void set_origin(struct debug_file *file, const char *origin)
{
	free(file->origin);
	file->origin = xstrdup(origin);
	free(TAKE(file->problem));
	file->is_refused = false;
}

// A new string: the path of a file in the same folder as another.
static char *path_beside(const char *other, const char *name)
{
	return xasprintf("%.*s%s", (int)(path_file_name(other) - other), other, name);
}

static int open_regular(const char *path)
{
	CLEANUP(closep) int path_fd = *path == '/' ? open(path, O_PATH | O_CLOEXEC) : -1;
	return path_fd < 0 ? -ENOENT : file_reopen_regular(path_fd);
}

// Closes fd, which may be negative.
static void try_pdb(struct debug_file *file, int fd, const struct trace_assembly *assembly, const char *name,
		    const char *origin)
{
	struct error err;
	if (fd < 0)
		return;
	if (portable_pdb_read_file(fd, assembly->pdb_signature, &file->pdb, &err) == 0)
		set_origin(file, origin);
	else
		set_problem(file, true, "%s %s", name, err.cause);
	close(fd);
}

static void try_embedded_pdb(struct debug_file *file, const struct trace_assembly *assembly)
{
	CLEANUP(closep) int fd = open_regular(assembly->path);
	struct pe_file pe;
	if (fd < 0 || !pe_file_open(fd, 0, &pe))
		return;
	struct pdb_reference reference;
	pe_debug_read(&pe, &reference);
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	struct error ignored;
	if (reference.embedded.size && memcmp(reference.signature, assembly->pdb_signature, GUID_SIZE) == 0 &&
	    pe_debug_read_embedded(&pe, reference.embedded, PORTABLE_PDB_MAX_SIZE, &bytes) == 0 &&
	    portable_pdb_create(pe_bytes(&bytes), assembly->pdb_signature, &file->pdb, &ignored) == 0)
		set_origin(file, assembly->path);
}

const struct portable_pdb *debug_file_pdb(struct debug_file *file, const struct symbol_source *source,
					  const struct trace_assembly *assembly, const char *checksum)
{
	if (file->was_sought)
		return file->pdb;
	file->was_sought = true;
	const char *name = path_file_name(assembly->pdb_path);
	if (source->forbids_local_files) {
		set_problem(file, false, NOT_SOUGHT);
		return NULL;
	}
	if (!*name) {
		set_problem(file, false, "the trace names no PDB for it");
		return NULL;
	}
	CLEANUP(freep) char *beside = path_beside(assembly->path, name);
	try_pdb(file, open_regular(beside), assembly, beside, beside);
	if (!file->pdb)
		try_embedded_pdb(file, assembly);
	if (file->pdb)
		return file->pdb;
	struct debug_file_request request = { DEBUG_FILE_PDB, name, .pdb_signature = assembly->pdb_signature,
					      .pdb_checksum = checksum };
	struct error err = { .cause = "is not at hand; --symbols can give it" };
	int fd = source->open ? source->open(source->context, &request, &err) : -ENOENT;
	if (fd < 0)
		set_problem(file, false, "%s %s", name, err.cause);
	try_pdb(file, fd, assembly, name, FROM_SOURCE);
	return file->pdb;
}

enum elf_content {
	ELF_OF_OTHER_BUILD,
	ELF_STRIPPED,
	ELF_WITH_SYMBOLS,
	ELF_WITH_DWARF,
};

static enum elf_content examine_elf(int fd, const char *build_id)
{
	CLEANUP(elf_file_close) struct elf_file elf = { 0 };
	struct error ignored;
	if (fd < 0 || elf_file_open_any_cpu(fd, &elf, &ignored) < 0 || strcasecmp(elf.build_id, build_id) != 0)
		return ELF_OF_OTHER_BUILD;
	const Elf64_Shdr *info =
		elf_file_section_named(&elf, ".debug_info") ?: elf_file_section_named(&elf, ".zdebug_info");
	if (info && info->sh_type != SHT_NOBITS)
		return ELF_WITH_DWARF;
	return elf_file_section_of_type(&elf, SHT_SYMTAB) ? ELF_WITH_SYMBOLS : ELF_STRIPPED;
}

// Takes fd, which may be negative, and keeps it if it holds more than the best so far.
static void try_elf(struct debug_file *file, int fd, const char *build_id, const char *origin, enum elf_content *best)
{
	enum elf_content content = examine_elf(fd, build_id);
	if (content > MAX(*best, ELF_STRIPPED)) {
		closep(&file->fd);
		file->fd = TAKE_FD(fd);
		set_origin(file, origin);
	}
	*best = MAX(*best, content);
	closep(&fd);
}

static int open_by_build_id(const char *id)
{
	CLEANUP(freep) char *path = xasprintf("/usr/lib/debug/.build-id/%.2s/%s.debug", id, id + MIN(strlen(id), 2));
	return open_regular(path);
}

static int open_by_debug_link(const char *path)
{
	CLEANUP(closep) int fd = open_regular(path);
	CLEANUP(closep) int root_fd = open("/", O_PATH | O_CLOEXEC);
	CLEANUP(elf_file_close) struct elf_file elf = { 0 };
	struct error ignored;
	if (fd < 0 || elf_file_open(fd, &elf, &ignored) < 0)
		return -ENOENT;
	return debug_file_find(&elf, &(struct debug_search){ path, &root_fd, 1 });
}

static void try_found_elf(struct debug_file *file, int fd, const char *build_id, enum elf_content *best)
{
	CLEANUP(freep) char *path = fd < 0 ? NULL : file_find_path(fd);
	try_elf(file, fd, build_id, path ?: "a file on this machine", best);
}

static void seek_elf(struct debug_file *file, const struct symbol_source *source, const struct trace_mapping *mapping)
{
	const char *id = mapping->build_id;
	file->was_sought = true;
	if (!id || source->forbids_local_files) {
		set_problem(file, false, id ? NOT_SOUGHT : "the trace has no build id for it");
		return;
	}
	enum elf_content best = ELF_OF_OTHER_BUILD;
	try_found_elf(file, open_regular(mapping->path), id, &best);
	if (best == ELF_STRIPPED || best == ELF_WITH_SYMBOLS)
		try_found_elf(file, open_by_debug_link(mapping->path), id, &best);
	if (best < ELF_WITH_DWARF)
		try_found_elf(file, open_by_build_id(id), id, &best);
	if (best == ELF_WITH_DWARF)
		return;

	struct debug_file_request request = { DEBUG_FILE_ELF, path_file_name(mapping->path), .build_id = id };
	struct error err = { .cause = "is not at hand; --symbols can give it" };
	int fd = source->open ? source->open(source->context, &request, &err) : -ENOENT;
	bool is_wrong = fd >= 0 && examine_elf(fd, id) == ELF_OF_OTHER_BUILD;
	try_elf(file, fd, id, FROM_SOURCE, &best);
	if (best < ELF_WITH_DWARF)
		set_problem(file, is_wrong, "its debug file %s",
			    fd < 0     ? err.cause
			    : is_wrong ? "is damaged, or of another build"
				       : "has no DWARF");
}

const struct symtab *debug_file_symtab(struct debug_file *file, const struct symbol_source *source,
				       const struct trace_mapping *mapping)
{
	if (!file->was_sought)
		seek_elf(file, source, mapping);
	if (!file->symtab && file->fd >= 0)
		file->symtab = symtab_create_linked(file->fd);
	return file->symtab;
}

// dwz moves what debug files have in common to one more. Without that, inlined functions may lack their names.
static int open_shared_file(const struct debug_file *file, const struct symbol_source *source)
{
	CLEANUP(elf_file_close) struct elf_file elf = { 0 };
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	struct error ignored;
	if (elf_file_open_any_cpu(file->fd, &elf, &ignored) < 0)
		return -ENOENT;
	struct cursor link = elf_file_read_section(&elf, elf_file_section_named(&elf, ".gnu_debugaltlink"), &bytes);
	const char *name = cursor_string(&link);
	if (link.overrun || !link.left || link.left > ELF_MAX_BUILD_ID_SIZE)
		return -ENOENT;
	CLEANUP(buffer_free) struct buffer digits = { 0 };
	while (link.left)
		buffer_printf(&digits, "%02x", cursor_u8(&link));
	const char *id = buffer_string(&digits);

	CLEANUP(freep) char *own_path = file_find_path(file->fd);
	CLEANUP(freep) char *path = *name == '/' || !own_path ? xstrdup(name) : path_beside(own_path, name);
	struct debug_file_request request = { DEBUG_FILE_ELF, "", .build_id = id };
	for (int place = 0; place < (source->open ? 3 : 2); place++) {
		CLEANUP(closep)
		int fd = place == 0   ? open_regular(path)
			 : place == 1 ? open_by_build_id(id)
				      : source->open(source->context, &request, &ignored);
		if (examine_elf(fd, id) != ELF_OF_OTHER_BUILD)
			return TAKE_FD(fd);
	}
	return -ENOENT;
}

// libelf knows zstd since 0.189, and only if it was built with it.
static bool is_compressed_with_zstd(int fd)
{
	const Elf64_Word zstd = 2;
	CLEANUP(elf_file_close) struct elf_file elf = { 0 };
	struct error ignored;
	if (elf_file_open_any_cpu(fd, &elf, &ignored) < 0)
		return false;
	const Elf64_Shdr *info = elf_file_section_named(&elf, ".debug_info");
	Elf64_Chdr header;
	return info && info->sh_flags & SHF_COMPRESSED &&
	       file_read_at(fd, &header, sizeof(header), info->sh_offset) == 0 && header.ch_type == zstd;
}

size_t debug_file_find_places(struct debug_file *file, const struct symbol_source *source,
			      const struct trace_mapping *mapping, uint64_t link_address,
			      struct dwarf_place places[DWARF_MAX_PLACES])
{
	if (!file->was_sought)
		seek_elf(file, source, mapping);
	if (file->problem)
		return 0;
	struct error err;
	int rc = 0;
	if (!file->dwarf) {
		CLEANUP(closep) int shared_fd = open_shared_file(file, source);
		rc = dwarf_reader_create(file->fd, shared_fd, DWARF_LIMITS, &file->dwarf, &err);
		if (rc < 0 && is_compressed_with_zstd(file->fd))
			error_say(&err, ERROR_INPUT, rc,
				  "is compressed with zstd, which this machine's libelf may not know; objcopy "
				  "--decompress-debug-sections unpacks it");
	}
	if (rc == 0)
		rc = dwarf_reader_find(file->dwarf, link_address, places, &err);
	if (rc >= 0)
		return rc;
	dwarf_reader_destroy(TAKE(file->dwarf));
	set_problem(file, true, "its debug file, from %s, %s", file->origin, err.cause);
	return 0;
}
