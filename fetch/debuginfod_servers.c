#include "fetch/debuginfod_servers.h"

#include <elfutils/debuginfod.h>
#include <sys/stat.h>

#include "fetch/cache.h"
#include "fetch/transfer.h"

static struct {
	typeof(debuginfod_begin) *begin;
	typeof(debuginfod_end) *end;
	typeof(debuginfod_find_debuginfo) *find;
	typeof(debuginfod_set_progressfn) *set_progress;
	typeof(debuginfod_set_user_data) *set_context;
	typeof(debuginfod_get_user_data) *get_context;
	typeof(debuginfod_get_url) *get_url;
} library;

struct debuginfod_servers {
	debuginfod_client *client;
	const struct fetch_observer *observer;
	// Of the search that is running:
	struct transfer transfer;
	int failure; // Why we broke it off.
	struct error *err;
};

bool debuginfod_servers_are_named(void)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR) ?: "";
	return urls[strspn(urls, " ")];
}

static int watch(debuginfod_client *client, long received, long total)
{
	struct debuginfod_servers *servers = library.get_context(client);
	// Until a server answers, and so has a URL, the numbers count something else.
	bool is_receiving = library.get_url(client);
	if (!servers->failure && interruptions_are_waiting())
		servers->failure = error_say(servers->err, ERROR_FAILED, -EINTR, "it was interrupted");
	if (!servers->failure)
		servers->failure = transfer_advance(&servers->transfer, is_receiving ? MAX(received, 0) : 0,
						    is_receiving ? MAX(total, 0) : 0, servers->err);
	return servers->failure != 0;
}

int debuginfod_servers_create(const struct fetch_observer *observer, struct debuginfod_servers **ret, struct error *err)
{
	const struct wanted_function functions[] = {
		{ "debuginfod_begin", &library.begin },
		{ "debuginfod_end", &library.end },
		{ "debuginfod_find_debuginfo", &library.find },
		{ "debuginfod_set_progressfn", &library.set_progress },
		{ "debuginfod_set_user_data", &library.set_context },
		{ "debuginfod_get_user_data", &library.get_context },
		{ "debuginfod_get_url", &library.get_url },
	};
	int rc = library_load((const char *[]){ "libdebuginfod.so.1", NULL }, "libdebuginfod1", functions,
			      ARRAY_SIZE(functions), err);
	if (rc < 0)
		return rc;
	debuginfod_client *client = library.begin();
	if (!client)
		return error_say(err, ERROR_MACHINE, -ELIBBAD, "libdebuginfod does not start");
	*ret = xmalloc(sizeof(**ret));
	**ret = (struct debuginfod_servers){ .client = client, .observer = observer };
	library.set_context(client, *ret);
	library.set_progress(client, watch);
	return 0;
}

void debuginfod_servers_destroy(struct debuginfod_servers *servers)
{
	if (servers)
		library.end(servers->client);
	free(servers);
}

// A new string: where debuginfod-client-config(7) has the library's cache.
static char *cache_folder(void)
{
	const char *chosen = getenv(DEBUGINFOD_CACHE_PATH_ENV_VAR);
	if (chosen && *chosen)
		return xstrdup(chosen);
	CLEANUP(freep) char *old = xasprintf("%s/.debuginfod_client_cache", getenv("HOME") ?: "");
	return access(old, F_OK) == 0 ? TAKE(old) : user_cache_path("debuginfod_client") ?: xstrdup("/.cache/debuginfod_client");
}

// libdebuginfod notes a download that broke off as a file that no server has, with an empty file in its place.
static void forget_absence(const char *folder, const char *build_id)
{
	CLEANUP(freep) char *path = xasprintf("%s/%s/debuginfo", folder, build_id);
	struct stat status;
	if (lstat(path, &status) == 0 && !status.st_size)
		unlink(path);
}

int debuginfod_servers_search(struct debuginfod_servers *servers, const struct store_key *key, struct candidate *best,
			      struct error *err)
{
	// The library downloads into a file that has a name, and must get the chance to delete it.
	CLEANUP(interruptions_release) sigset_t before __attribute__((unused)) = interruptions_hold();
	servers->transfer = transfer_begin(key, DEBUGINFOD_SERVERS_NAME, servers->observer);
	servers->failure = 0;
	servers->err = err;
	CLEANUP(freep) char *path = NULL;
	int fd = library.find(servers->client, (const unsigned char *)key->build_id, 0, &path);
	servers->observer->idle(servers->observer->context);
	bool was_sent = library.get_url(servers->client);
	CLEANUP(freep) char *folder = cache_folder();
	if (fd < 0 && access(folder, W_OK) < 0)
		return error_say(err, ERROR_FAILED, -EHOSTUNREACH, "its cache cannot be made in %s", folder);
	if (fd == -ENOENT && !was_sent && !servers->failure)
		return 0;
	if (fd < 0) {
		forget_absence(folder, key->build_id);
		if (servers->failure)
			return servers->failure;
		return error_say(err, ERROR_FAILED, was_sent || fd == -EFBIG ? -EIO : -EHOSTUNREACH, "%s",
				 fd == -ENOENT ? "the reply broke off" : strerror(-fd));
	}
	struct stat status;
	if (fstat(fd, &status) == 0)
		servers->transfer.progress.received = status.st_size;
	struct error why;
	if (candidate_offer(best, key, fd, &why) < 0) {
		unlink(path);
		return error_say(err, ERROR_FAILED, -EBADMSG, "the reply %s", why.cause);
	}
	if (was_sent)
		servers->observer->downloaded(servers->observer->context, &servers->transfer.progress);
	return 0;
}
