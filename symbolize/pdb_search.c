#include "symbolize/pdb_search.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"

#define MAX_UNPACKED_SIZE (64 << 20)

struct assembly_file {
	int fd; // -1 if the image lies in the program.
	struct pe_file pe;
};

static void assembly_file_close(struct assembly_file *file)
{
	closep(&file->fd);
}

static bool open_image(int fd, uint64_t offset, struct pe_file *ret)
{
	struct stat status;
	return fd >= 0 && fstat(fd, &status) == 0 &&
	       pe_file_open_at(&(struct pe_file){ .fd = fd, .file_size = status.st_size }, offset, ret);
}

static bool find_bundled(struct pdb_search *search, const char *name, struct bundle_file *ret)
{
	if (!search->has_tried_bundle) {
		struct stat status;
		search->has_tried_bundle = true;
		search->program_fd = search->program ? file_open_in_root(search->root_fd, search->program, 0) : -1;
		search->is_bundle = search->program_fd >= 0 && fstat(search->program_fd, &status) == 0 &&
				    bundle_read(search->program_fd, status.st_size, &search->bundle);
	}
	return search->is_bundle && bundle_find_file(&search->bundle, name, ret);
}

void pdb_search_free(struct pdb_search *search)
{
	if (search->has_tried_bundle)
		closep(&search->program_fd);
	bundle_free(&search->bundle);
}

static bool open_assembly(struct pdb_search *search, const char *path, struct assembly_file *file)
{
	struct bundle_file bundled;
	file->fd = *path == '/' ? file_open_in_root(search->root_fd, path, 0) : -1;
	if (file->fd >= 0 || !find_bundled(search, basename(path), &bundled))
		return open_image(file->fd, 0, &file->pe);
	if (!bundled.compressed_size)
		return open_image(search->program_fd, bundled.offset, &file->pe);
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	return bundle_read_file(search->program_fd, &bundled, MAX_UNPACKED_SIZE, &bytes) == 0 &&
	       (file->fd = memfd_create("assembly", MFD_CLOEXEC)) >= 0 &&
	       file_write_all(file->fd, bytes.data, bytes.size) == 0 && open_image(file->fd, 0, &file->pe);
}

// False if the file is not there, or has been replaced by another build.
static bool read_reference(struct pdb_search *search, const char *path, struct assembly_file *file,
			   struct pdb_reference *reference)
{
	struct pdb_reference read;
	reference->embedded = (struct pe_range){ 0 };
	if (!open_assembly(search, path, file))
		return false;
	pe_debug_read(&file->pe, &read);
	if (*reference->path && memcmp(reference->signature, read.signature, GUID_SIZE) != 0)
		return false;
	*reference = read;
	return true;
}

void pdb_search_identify(struct pdb_search *search, const char *assembly_path, struct found_pdb *found)
{
	CLEANUP(assembly_file_close) struct assembly_file file = { .fd = -1 };
	read_reference(search, assembly_path, &file, &found->reference);
}

// Takes the outcome of reading one candidate. The first that is refused gives the reason, unless a later one serves.
static void judge(struct found_pdb *found, enum pdb_state state, int rc, const char *what, const struct error *err)
{
	if (rc == 0) {
		found->state = state;
		free(TAKE(found->detail));
	} else if (!found->detail) {
		found->state = rc == -ESTALE ? PDB_OTHER_BUILD : PDB_UNUSABLE;
		found->detail = xasprintf("%s %s", what, err->cause);
	}
}

static void try_unpacked(struct found_pdb *found, enum pdb_state state, int rc, const struct buffer *bytes,
			 const char *what)
{
	struct error err;
	if (rc < 0)
		error_say(&err, ERROR_INPUT, rc, "%s", rc == -EFBIG ? "is too large" : "is damaged");
	else
		rc = portable_pdb_create(pe_bytes(bytes), found->reference.signature, &found->pdb, &err);
	judge(found, state, rc, what, &err);
}

static void try_beside(struct pdb_search *search, const char *neighbour, const char *name, struct found_pdb *found)
{
	if (found->pdb || !neighbour || *neighbour != '/')
		return;
	CLEANUP(freep) char *path = xasprintf("%.*s%s", (int)(basename(neighbour) - neighbour), neighbour, name);
	CLEANUP(closep) int fd = file_open_in_root(search->root_fd, path, 0);
	struct error err;
	if (fd >= 0)
		judge(found, PDB_BESIDE, portable_pdb_read_file(fd, found->reference.signature, &found->pdb, &err),
		      path, &err);
}

void pdb_search_find(struct pdb_search *search, const char *assembly_path, struct found_pdb *found)
{
	CLEANUP(assembly_file_close) struct assembly_file file = { .fd = -1 };
	const struct pdb_reference *reference = &found->reference;
	bool has_file = read_reference(search, assembly_path, &file, &found->reference);
	if (!*reference->path) {
		found->state = has_file ? PDB_NOT_BUILT : PDB_MISSING;
		found->detail = xstrdup(has_file ? PDB_NOT_BUILT_DETAIL : "the assembly's file could not be read");
		return;
	}
	// Only its own assembly shows that the folder is the app's. Else the app would choose which of our files is
	// read.
	if (search->is_other_root && !has_file) {
		found->state = PDB_MISSING;
		found->detail = xstrdup("the process ended before its PDB was read");
		return;
	}
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	if (reference->embedded.size)
		try_unpacked(found, PDB_EMBEDDED,
			     pe_debug_read_embedded(&file.pe, reference->embedded, MAX_UNPACKED_SIZE, &bytes), &bytes,
			     "its embedded PDB");

	const char *name = basename(reference->path); // It may have been built on Windows.
	name = strrchr(name, '\\') ? strrchr(name, '\\') + 1 : name;
	try_beside(search, assembly_path, name, found);
	struct bundle_file bundled;
	if (!found->pdb && find_bundled(search, name, &bundled))
		try_unpacked(found, PDB_BUNDLED,
			     bundle_read_file(search->program_fd, &bundled, MAX_UNPACKED_SIZE, &bytes), &bytes,
			     "its PDB in the single-file app");
	if (search->is_bundle)
		try_beside(search, search->program, name, found);
	if (!found->pdb && !found->detail) {
		found->state = PDB_MISSING;
		found->detail = xasprintf("%s was not beside the assembly", name);
	}
}

void found_pdb_free(struct found_pdb *found)
{
	portable_pdb_destroy(TAKE(found->pdb));
	free(TAKE(found->detail));
}
