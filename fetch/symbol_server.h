// A server that the user gave by its URL, through libcurl: a symbol server such as Microsoft's, or a debuginfod.
#pragma once
#include "fetch/cache.h"

struct symbol_server;

// Borrows `shown`, its name in messages, and the cache. It does not connect yet.
MUST_CHECK int symbol_server_create(const char *url, const char *shown, struct symbol_cache *cache,
				    struct symbol_server **ret, struct error *err);
void symbol_server_destroy(struct symbol_server *server);
// Offers its file to `best`, if it has one. -ETIMEDOUT or -EHOSTUNREACH if there is no use in asking for another.
// -EPERM if it forbids the file, which is also how a storage bucket says that it has none. The cause can stand after a
// colon.
MUST_CHECK int symbol_server_search(struct symbol_server *server, const struct store_key *key, struct candidate *best,
				    struct error *err);
