// The source lines of an assembly's methods, from its portable PDB. Only creating it reads the disk. Immutable once
// created, so threads may share it.
#pragma once
#include "base/error.h"
#include "events/line_map.h"
#include "nettrace-format/schema.h"

#define PORTABLE_PDB_MAX_SIZE (256 << 20)

struct portable_pdb;

// Borrows fd for this call only. `id` is the assembly's PDB signature. -ESTALE for the PDB of another build, -ENOEXEC
// if it is no portable PDB, -EBADMSG if it is damaged, -EFBIG if it is too large. The cause reads on from the file's
// name: "is of another build".
MUST_CHECK int portable_pdb_read_file(int fd, const uint8_t id[GUID_SIZE], struct portable_pdb **ret,
				      struct error *err);
// The same for bytes, which are borrowed for this call only.
MUST_CHECK int portable_pdb_create(struct cursor bytes, const uint8_t id[GUID_SIZE], struct portable_pdb **ret,
				   struct error *err);
void portable_pdb_destroy(struct portable_pdb *pdb);
DEFINE_CLEANUP(struct portable_pdb, portable_pdb_destroy)
// The memory that it takes.
size_t portable_pdb_size(const struct portable_pdb *pdb);

// Gives the map's runs their lines, and moves their IL offsets to the starts of their statements. Runs of one statement
// become one, and reach over the next statements that have none. Code that the compiler hid counts for the statement
// before it, as in the runtime's own stack traces, or else for the first. False, with the map unchanged, if the PDB has
// no lines for the method.
bool portable_pdb_add_lines(const struct portable_pdb *pdb, uint32_t token, struct line_map *map);
