#include "symbolize/pdb_search.h"

#include "base/file.h"
#include "image/assembly_file.h"

#define MAX_UNPACKED_SIZE (64 << 20)

static bool find_bundled(struct pdb_search *search, const char *name, struct bundle_file *ret)
{
	if (!search->has_tried_bundle) {
		search->has_tried_bundle = true;
		search->program_fd = search->program ? file_open_in_root(search->root_fd, search->program, 0) : -1;
		search->is_bundle = search->program_fd >= 0 && bundle_read(search->program_fd, &search->bundle);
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
	if (*path == '/' && assembly_file_open(search->root_fd, path, file))
		return true;
	return !file->owns_fd && find_bundled(search, basename(path), &bundled) &&
	       assembly_file_open_bundled(search->program_fd, &bundled, file);
}

bool pdb_search_open_assembly(struct pdb_search *search, const char *path, struct assembly_file *file,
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
	CLEANUP(assembly_file_close) struct assembly_file file = { 0 };
	const struct pdb_reference *reference = &found->reference;
	bool has_file = pdb_search_open_assembly(search, assembly_path, &file, &found->reference);
	if (has_file && search->reads_awaits)
		il_awaits_read(&found->awaits, &file.pe);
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

size_t found_pdb_size(const struct found_pdb *found)
{
	return (found->pdb ? portable_pdb_size(found->pdb) : 0) + il_awaits_size(&found->awaits);
}

void found_pdb_free(struct found_pdb *found)
{
	portable_pdb_destroy(TAKE(found->pdb));
	il_awaits_free(&found->awaits);
	free(TAKE(found->detail));
}
