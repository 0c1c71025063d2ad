// Debug files in a folder of the user's, in any layout and at any depth. A single file serves as a folder too.
#pragma once
#include "fetch/candidate.h"
#include "fetch/observer.h"

struct symbol_folder;

// Borrows the observer. Nothing is read before the first search.
struct symbol_folder *symbol_folder_create(const char *path, const struct fetch_observer *observer);
void symbol_folder_destroy(struct symbol_folder *folder);
// Offers what it has to `best`. Fails if it refused a file that has the expected name: the cause then holds its path.
MUST_CHECK int symbol_folder_search(struct symbol_folder *folder, const struct store_key *key, struct candidate *best,
				    struct error *err);
