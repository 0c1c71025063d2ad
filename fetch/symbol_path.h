// The places that --symbols names: folders, servers by their URLs, and "debuginfod" for those in DEBUGINFOD_URLS.
// Folders are searched first, then the servers in their order. One thread at a time.
#pragma once
#include "fetch/observer.h"
#include "trace/symbol_source.h"

#define SYMBOL_PLACE_DEBUGINFOD "debuginfod"

struct symbol_path;

struct symbol_path *symbol_path_create(struct fetch_observer observer);
void symbol_path_destroy(struct symbol_path *path);
// It does not connect yet. ERROR_INPUT if that is no such place, and ERROR_MACHINE if its library is missing.
MUST_CHECK int symbol_path_add(struct symbol_path *path, const char *place, struct error *err);
// The `open` of a symbol_source whose context is the path.
int symbol_path_open(void *context, const struct debug_file_request *request, struct error *err);
