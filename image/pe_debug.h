// What an assembly's debug directory says of its PDB.
#pragma once
#include "image/pe_file.h"
#include "nettrace-format/schema.h"

#define PDB_PATH_SIZE 1024
#define PDB_CHECKSUM_SIZE 160

struct pdb_reference {
	uint8_t signature[GUID_SIZE];
	uint32_t age;
	char path[PDB_PATH_SIZE];	  // As the compiler wrote it. "" if the assembly has no PDB.
	char checksum[PDB_CHECKSUM_SIZE]; // As in "SHA256:09af...", or "".
	struct pe_range embedded;	  // Empty unless the assembly holds its PDB.
};

void pe_debug_read(const struct pe_file *pe, struct pdb_reference *ret);
// Replaces out with the PDB that the assembly holds. -EFBIG if that exceeds max_size or the memory, or else -EBADMSG.
MUST_CHECK int pe_debug_read_embedded(const struct pe_file *pe, struct pe_range embedded, size_t max_size,
				      struct buffer *out);
