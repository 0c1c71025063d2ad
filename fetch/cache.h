// Downloaded files, in the layout of a symbol store, and what each server was found to lack. Any number of processes
// may share it. Where it cannot be written, files are downloaded each time.
#pragma once
#include "fetch/candidate.h"
#include "fetch/observer.h"

#define CACHE_ABSENCE_MINUTES 10

// Start with { .observer = ... }.
struct symbol_cache {
	const struct fetch_observer *observer;
	bool has_warned, is_pruned;
};

// A new string: a path in the user's folder for caches. NULL if there is no such folder.
char *user_cache_path(const char *name);

// Offers the file to `best`, if it is there. A bad one is deleted.
void symbol_cache_search(const struct store_key *key, struct candidate *best);
// A file to download into. It has no name, so no failure or signal leaves a part of it behind.
MUST_CHECK int symbol_cache_begin(struct symbol_cache *cache, struct error *err);
// Gives that file its name. Borrows fd.
void symbol_cache_keep(struct symbol_cache *cache, const struct store_key *key, int fd);

void symbol_cache_note_absence(const char *server, const struct store_key *key);
// Whether that was noted in the last CACHE_ABSENCE_MINUTES.
bool symbol_cache_knows_absence(const char *server, const struct store_key *key);
