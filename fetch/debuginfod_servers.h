// The servers in DEBUGINFOD_URLS, through libdebuginfod, whose cache gdb and perf use too. They have no PDBs.
#pragma once
#include "fetch/candidate.h"
#include "fetch/observer.h"

#define DEBUGINFOD_SERVERS_NAME "DEBUGINFOD_URLS"

struct debuginfod_servers;

bool debuginfod_servers_are_named(void);
// Borrows the observer. It does not connect yet.
MUST_CHECK int debuginfod_servers_create(const struct fetch_observer *observer, struct debuginfod_servers **ret,
					 struct error *err);
void debuginfod_servers_destroy(struct debuginfod_servers *servers);
// As symbol_server_search.
MUST_CHECK int debuginfod_servers_search(struct debuginfod_servers *servers, const struct store_key *key,
					 struct candidate *best, struct error *err);
