// Looks for an assembly's PDB where a deployed app has it: beside the assembly, inside it, or in a single-file app.
#pragma once
#include "events/line_events.h"
#include "image/assembly_file.h"
#include "image/pe_debug.h"
#include "symbolize/il_awaits.h"
#include "symbolize/portable_pdb.h"

// One app's files. No path leads out of its root. Set the first four, and zero the rest.
struct pdb_search {
	int root_fd;	     // Borrowed.
	const char *program; // Its path in that root, or NULL.
	bool is_other_root;  // The app has ended, and this root only may be the one that it had.
	bool reads_awaits;
	bool has_tried_bundle, is_bundle;
	int program_fd;
	struct bundle bundle;
};

struct found_pdb {
	enum pdb_state state;
	struct pdb_reference reference;
	struct portable_pdb *pdb; // Only if it was found.
	char *detail;		  // A sentence, if it was not.
	struct il_awaits awaits;  // If they are asked for. They need no PDB.
};

void pdb_search_free(struct pdb_search *search);
// Reads the assembly's reference to its PDB. False if the file is not there, or if `reference` has a path already and
// the file is of another build. Close it in any case.
bool pdb_search_open_assembly(struct pdb_search *search, const char *path, struct assembly_file *file,
			      struct pdb_reference *reference);
// If found->reference has a path already, only a file of that build counts. The assembly's path may be a bare name.
void pdb_search_find(struct pdb_search *search, const char *assembly_path, struct found_pdb *found);
// The memory that it takes.
size_t found_pdb_size(const struct found_pdb *found);
void found_pdb_free(struct found_pdb *found);
