// The names under which symbol servers and stores keep a debug file. This is the one place where a trace's texts become
// parts of paths and URLs.
#pragma once
#include "image/elf_file.h"
#include "trace/symbol_source.h"

#define STORE_KEY_MAX_NAME_SIZE 240

struct store_key {
	const struct debug_file_request *request;
	char build_id[ELF_BUILD_ID_TEXT_SIZE];	// In lower case; "" for a PDB.
	char name[STORE_KEY_MAX_NAME_SIZE + 1]; // The request's, or "" if that is no plain file name.
	// "_.debug/elf-buildid-sym-ID/_.debug" or "shop.pdb/GUIDFFFFFFFF/shop.pdb", escaped for a URL. It has three
	// parts, and none starts with a dot.
	char path[2 * STORE_KEY_MAX_NAME_SIZE + ELF_BUILD_ID_TEXT_SIZE + 32];
	const char *checksum; // Fit for an HTTP header, or "".
};

// Borrows the request. False if its id is malformed, or it is for a PDB without a plain name.
bool store_key_make(const struct debug_file_request *request, struct store_key *ret);
// For messages: its name, or else its build id.
const char *store_key_label(const struct store_key *key);
