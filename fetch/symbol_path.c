#include "fetch/symbol_path.h"

#include <sys/stat.h>

#include "fetch/debuginfod_servers.h"
#include "fetch/folder.h"
#include "fetch/symbol_server.h"
#include "fetch/url.h"

#define MAX_FAILURES_IN_A_ROW 3

// It is one of the three.
struct symbol_place {
	char *shown;
	struct symbol_folder *folder;
	struct symbol_server *server;
	struct debuginfod_servers *debuginfod;
	unsigned failures; // In a row.
	bool has_forbidden;
};

struct symbol_path {
	struct fetch_observer observer;
	struct symbol_cache cache;
	struct symbol_place *places;
	size_t count, capacity;
	bool has_server;
};

// Why a search found nothing.
struct search_account {
	struct buffer lacking;	// The places that do not have the file.
	struct buffer failures; // Clauses, each after a semicolon.
};

struct symbol_path *symbol_path_create(struct fetch_observer observer)
{
	struct symbol_path *path = xmalloc(sizeof(*path));
	*path = (struct symbol_path){ .observer = observer, .cache.observer = &path->observer };
	return path;
}

static void symbol_place_free(struct symbol_place *place)
{
	symbol_folder_destroy(place->folder);
	symbol_server_destroy(place->server);
	debuginfod_servers_destroy(place->debuginfod);
	free(place->shown);
}

void symbol_path_destroy(struct symbol_path *path)
{
	if (!path)
		return;
	for (size_t i = 0; i < path->count; i++)
		symbol_place_free(&path->places[i]);
	free(path->places);
	free(path);
}

static int open_place(struct symbol_path *path, const char *text, struct symbol_place *place, struct error *err)
{
	if (strcmp(text, SYMBOL_PLACE_DEBUGINFOD) == 0) {
		place->shown = xstrdup(DEBUGINFOD_SERVERS_NAME);
		if (debuginfod_servers_are_named())
			return debuginfod_servers_create(&path->observer, &place->debuginfod, err);
		error_say(err, ERROR_INPUT, -EINVAL, "--symbols debuginfod needs servers in DEBUGINFOD_URLS");
		error_advise(err, "Set that variable, or give --symbols a server's URL.");
		return -EINVAL;
	}
	if (url_is_http(text)) {
		place->shown = url_without_secrets(text);
		if (url_has_host(text))
			return symbol_server_create(text, place->shown, &path->cache, &place->server, err);
		error_say(err, ERROR_INPUT, -EINVAL, "--symbols got a URL without a host: '%s'", place->shown);
		error_advise(err, "Give the server's whole address, as in https://host/symbols.");
		return -EINVAL;
	}
	if (access(text, R_OK) == 0) {
		place->shown = xstrdup(text);
		place->folder = symbol_folder_create(text, &path->observer);
		return 0;
	}
	int rc = -errno;
	place->shown = url_without_secrets(text); // It may be a mistyped URL.
	error_say(err, ERROR_INPUT, rc, "--symbols cannot read '%s': %s", place->shown, strerror(-rc));
	error_advise(err, "Give it a folder, a URL that starts with https:// or http://, or the word debuginfod.");
	return rc;
}

int symbol_path_add(struct symbol_path *path, const char *place, struct error *err)
{
	struct symbol_place opened = { 0 };
	int rc = open_place(path, place, &opened, err);
	if (rc < 0) {
		symbol_place_free(&opened);
		return rc;
	}
	path->has_server |= opened.server != NULL;
	*ARRAY_PUSH(path->places, path->count, path->capacity) = opened;
	return 0;
}

static void note_lacking(struct search_account *account, const struct symbol_place *place)
{
	buffer_printf(&account->lacking, "%s%s", account->lacking.size ? " or " : "", place->shown);
}

static void ask_server(struct symbol_path *path, struct symbol_place *place, const struct store_key *key,
		       struct candidate *best, struct search_account *account)
{
	if (place->failures >= MAX_FAILURES_IN_A_ROW) {
		buffer_printf(&account->failures, "; %s had failed before", place->shown);
		return;
	}
	struct error err;
	int rc = place->server ? symbol_server_search(place->server, key, best, &err)
			       : debuginfod_servers_search(place->debuginfod, key, best, &err);
	if (rc == 0) {
		place->failures = 0;
		note_lacking(account, place);
		return;
	}
	buffer_printf(&account->failures, "; %s failed: %s", place->shown, err.cause);
	if (rc == -EPERM && place->has_forbidden)
		return;
	if (rc == -EPERM)
		place->has_forbidden = true;
	else
		place->failures = rc == -ETIMEDOUT || rc == -EHOSTUNREACH ? MAX_FAILURES_IN_A_ROW : place->failures + 1;
	fetch_warn(&path->observer, "cannot get the symbols of %s from %s: %s.%s", store_key_label(key), place->shown,
		   err.cause, place->failures >= MAX_FAILURES_IN_A_ROW ? " It is not asked for other files." : "");
}

int symbol_path_open(void *context, const struct debug_file_request *request, struct error *err)
{
	struct symbol_path *path = context;
	struct store_key key;
	if (!store_key_make(request, &key))
		return error_say(err, ERROR_INPUT, -EINVAL, "has no name and id by which it could be found");
	struct candidate best = { .fd = -1 };
	struct search_account account = { 0 };
	struct error refusal = { 0 }, later_refusal;
	for (size_t i = 0; i < path->count && best.worth < CANDIDATE_HAS_LINES; i++) {
		if (!path->places[i].folder)
			continue;
		note_lacking(&account, &path->places[i]);
		if (symbol_folder_search(path->places[i].folder, &key, &best, &later_refusal) < 0 && !*refusal.cause)
			refusal = later_refusal;
	}
	if (path->has_server && best.worth < CANDIDATE_HAS_LINES)
		symbol_cache_search(&key, &best);
	for (size_t i = 0; i < path->count && best.worth < CANDIDATE_HAS_LINES; i++)
		if (path->places[i].server || (path->places[i].debuginfod && request->kind == DEBUG_FILE_ELF))
			ask_server(path, &path->places[i], &key, &best, &account);

	// A folder may hold many builds, so the others are worth a word only if the right one is missing.
	if (*refusal.cause && best.worth < CANDIDATE_HAS_NAMES) {
		fetch_warn(&path->observer, "%s, and is not used.", refusal.cause);
		buffer_printf(&account.failures, "; %s", refusal.cause);
	}
	if (best.fd < 0)
		best.fd = error_say(err, ERROR_INPUT, -ENOENT, "%s%s%s",
				    account.lacking.size ? "is not in " : "was not found",
				    buffer_string(&account.lacking), buffer_string(&account.failures));
	buffer_free(&account.lacking);
	buffer_free(&account.failures);
	return best.fd;
}
