// The places that a store's layout gives are tried first, so a large store is walked only when it lacks a file. In the
// walk, PDBs are found by name, and ELF files by build id, whatever they are called.
#include "fetch/folder.h"

#include <fcntl.h>
#include <fts.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "image/pe_debug.h"
#include "render/units.h"
#include "symbolize/portable_pdb.h"

#define MAX_ENTRIES 500000

struct listed_file {
	char *path;
	const char *name;
	char *build_id; // NULL unless it is an ELF file that has one.
};

struct symbol_folder {
	char *path;
	const struct fetch_observer *observer;
	struct listed_file *files;
	size_t count, capacity;
	bool is_listed, has_build_ids;
};

struct folder_search {
	const struct store_key *key;
	struct candidate *best;
	int refusal; // The first.
	struct error *err;
};

struct symbol_folder *symbol_folder_create(const char *path, const struct fetch_observer *observer)
{
	struct symbol_folder *folder = xmalloc(sizeof(*folder));
	*folder = (struct symbol_folder){ .path = xstrdup(path), .observer = observer };
	return folder;
}

void symbol_folder_destroy(struct symbol_folder *folder)
{
	if (!folder)
		return;
	for (size_t i = 0; i < folder->count; i++) {
		free(folder->files[i].path);
		free(folder->files[i].build_id);
	}
	free(folder->files);
	free(folder->path);
	free(folder);
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

// Links to files count, and links to folders are not followed.
static void list_files(struct symbol_folder *folder)
{
	folder->is_listed = true;
	FTS *walk =
		fts_open((char *[]){ folder->path, NULL }, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_names);
	if (!walk)
		return;
	size_t entries = 0;
	for (const FTSENT *entry; entries < MAX_ENTRIES && (entry = fts_read(walk)); entries++) {
		if (entry->fts_info != FTS_F && entry->fts_info != FTS_SL)
			continue;
		char *path = xstrdup(entry->fts_path);
		*ARRAY_PUSH(folder->files, folder->count, folder->capacity) =
			(struct listed_file){ .path = path, .name = basename(path) };
	}
	fts_close(walk);
	if (entries == MAX_ENTRIES)
		fetch_warn(folder->observer, "only the first %s entries of %s are searched. Name a smaller folder.",
			   format_count(MAX_ENTRIES).text, folder->path);
}

static void read_build_ids(struct symbol_folder *folder)
{
	folder->has_build_ids = true;
	for (size_t i = 0; i < folder->count; i++) {
		CLEANUP(closep) int fd = file_open_regular(folder->files[i].path);
		CLEANUP(elf_file_close) struct elf_file elf = { 0 };
		struct error not_elf;
		if (fd >= 0 && elf_file_open_any_cpu(fd, &elf, &not_elf) == 0 && *elf.build_id)
			folder->files[i].build_id = xstrdup(elf.build_id);
	}
}

static bool is_over(const struct folder_search *search)
{
	return search->best->worth == CANDIDATE_HAS_LINES;
}

static void refuse(struct folder_search *search, int code, const char *path, const char *why)
{
	if (!search->refusal)
		search->refusal = error_say(search->err, ERROR_INPUT, code, "%s %s", path, why);
}

static void offer(struct folder_search *search, const char *path, int fd)
{
	struct error why;
	int rc = candidate_offer(search->best, search->key, fd, &why);
	if (rc < 0)
		refuse(search, rc, path, why.cause);
}

static void try_file(struct folder_search *search, const char *path)
{
	int fd = is_over(search) ? -ENOENT : file_open_regular(path);
	if (fd >= 0)
		offer(search, path, fd);
	else if (fd == -EACCES)
		refuse(search, fd, path, "may not be read by this user");
}

static void try_assembly(struct folder_search *search, const char *path)
{
	CLEANUP(closep) int fd = file_open_regular(path);
	struct pe_file pe;
	if (fd < 0 || !pe_file_open(fd, 0, &pe))
		return;
	struct pdb_reference reference;
	pe_debug_read(&pe, &reference);
	if (!reference.embedded.size)
		return;
	CLEANUP(buffer_free) struct buffer pdb = { 0 };
	CLEANUP(closep) int unpacked = memfd_create("pdb", MFD_CLOEXEC);
	if (pe_debug_read_embedded(&pe, reference.embedded, PORTABLE_PDB_MAX_SIZE, &pdb) < 0 ||
	    file_write_all(unpacked, pdb.data, pdb.size) < 0)
		refuse(search, -EBADMSG, path, "holds a PDB that is damaged or too large");
	else
		offer(search, path, TAKE_FD(unpacked));
}

static void try_stores(const struct symbol_folder *folder, struct folder_search *search)
{
	const char *id = search->key->build_id;
	CLEANUP(freep) char *in_store = xasprintf("%s/%s", folder->path, search->key->path);
	try_file(search, in_store);
	if (!*id)
		return;
	CLEANUP(freep) char *by_id = xasprintf("%s/.build-id/%.2s/%s.debug", folder->path, id, id + 2);
	try_file(search, by_id);
}

// Whether name is the first `length` bytes of stem and then one of the two endings, in any case.
static bool is_named(const char *name, const char *stem, size_t length, const char *ending, const char *other_ending)
{
	return length && strncasecmp(name, stem, length) == 0 &&
	       (strcasecmp(name + length, ending) == 0 || strcasecmp(name + length, other_ending) == 0);
}

int symbol_folder_search(struct symbol_folder *folder, const struct store_key *key, struct candidate *best,
			 struct error *err)
{
	struct folder_search search = { key, best, .err = err };
	bool is_elf = key->request->kind == DEBUG_FILE_ELF;
	// The user may have named the file itself, under any name. To the other modules it is no refusal.
	struct error unfit;
	int fd = file_open_regular(folder->path);
	if (fd >= 0 && candidate_offer(best, key, fd, &unfit) == 0)
		return 0;
	try_stores(folder, &search);
	if (!is_over(&search) && !folder->is_listed)
		list_files(folder);
	if (!is_over(&search) && is_elf && !folder->has_build_ids)
		read_build_ids(folder);

	const char *dot = strrchr(key->name, '.');
	size_t stem_length = dot && !is_elf ? (size_t)(dot - key->name) : strlen(key->name);
	for (size_t i = 0; i < folder->count && !is_over(&search); i++) {
		const struct listed_file *file = &folder->files[i];
		bool is_likely = is_elf ? (file->build_id && (strcmp(file->build_id, key->build_id) == 0 ||
							      strcmp(file->name, key->name) == 0)) ||
						  is_named(file->name, key->name, stem_length, ".dbg", ".debug")
					: strcasecmp(file->name, key->name) == 0;
		if (is_likely)
			try_file(&search, file->path);
		else if (!is_elf && is_named(file->name, key->name, stem_length, ".dll", ".exe"))
			try_assembly(&search, file->path);
	}
	return search.refusal;
}
