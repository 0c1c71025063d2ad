#include "fetch/symbol_server.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <fcntl.h>

#include "base/file.h"
#include "fetch/transfer.h"
#include "fetch/url.h"

#define CONNECT_TIMEOUT_S 10L
#define MAX_REDIRECTS 8L
#define HEAD_SIZE 256
// How debuginfod answers a symbol server's key, with a status that elsewhere means a failure.
#define DEBUGINFOD_REFUSAL "webapi error"

enum http_status {
	HTTP_OK = 200,
	HTTP_BAD_REQUEST = 400,
	HTTP_UNAUTHORIZED = 401,
	HTTP_FORBIDDEN = 403,
	HTTP_NOT_FOUND = 404,
	HTTP_GONE = 410,
};

static struct {
	typeof(curl_easy_init) *init;
	typeof(curl_easy_cleanup) *cleanup;
	typeof(curl_easy_setopt) *set;
	typeof(curl_easy_getinfo) *get;
	typeof(curl_easy_perform) *perform;
	typeof(curl_easy_strerror) *explain;
} curl;

struct symbol_server {
	char *url;
	const char *shown;
	struct symbol_cache *cache;
	CURL *handle; // Keeps the connection from one file to the next.
	bool is_debuginfod;
};

struct http_reply {
	const struct store_key *key;
	CURL *handle;
	struct transfer transfer;
	int fd;
	long status;
	uint64_t size; // Unpacked.
	char head[HEAD_SIZE + 1];
	int failure; // Why we broke it off.
	struct error *err;
};

static size_t take_body(char *bytes, size_t one, size_t size, void *context)
{
	(void)one;
	struct http_reply *reply = context;
	if (reply->size < HEAD_SIZE)
		memcpy(reply->head + reply->size, bytes, MIN(size, HEAD_SIZE - reply->size));
	reply->size += size;
	curl.get(reply->handle, CURLINFO_RESPONSE_CODE, &reply->status);
	if (reply->status != HTTP_OK)
		return reply->size > CURL_MAX_WRITE_SIZE ? 0 : size;

	int rc = transfer_advance(&reply->transfer, reply->size, reply->transfer.progress.total, reply->err);
	if (rc == 0 && reply->size >= SELFMAG && !candidate_has_magic(reply->key, (const uint8_t *)reply->head))
		rc = error_say(reply->err, ERROR_FAILED, -ENOEXEC, "the reply is no %s",
			       *reply->key->build_id ? "ELF file" : "portable PDB");
	if (rc == 0 && (rc = file_write_all(reply->fd, bytes, size)) < 0)
		error_set(reply->err, rc, "the reply cannot be stored");
	reply->failure = rc;
	return rc < 0 ? 0 : size;
}

static int watch(void *context, curl_off_t total, curl_off_t received, curl_off_t to_send, curl_off_t sent)
{
	(void)received, (void)to_send, (void)sent;
	struct http_reply *reply = context;
	if (!reply->failure)
		reply->failure = transfer_advance(&reply->transfer, reply->size, total, reply->err);
	return reply->failure != 0;
}

static int load_curl(struct error *err)
{
	const struct wanted_function functions[] = {
		{ "curl_easy_init", &curl.init },	{ "curl_easy_cleanup", &curl.cleanup },
		{ "curl_easy_setopt", &curl.set },	{ "curl_easy_getinfo", &curl.get },
		{ "curl_easy_perform", &curl.perform }, { "curl_easy_strerror", &curl.explain },
	};
	return library_load((const char *[]){ "libcurl.so.4", "libcurl-gnutls.so.4", NULL }, "libcurl4", functions,
			    ARRAY_SIZE(functions), err);
}

int symbol_server_create(const char *url, const char *shown, struct symbol_cache *cache, struct symbol_server **ret,
			 struct error *err)
{
	int rc = load_curl(err);
	if (rc < 0)
		return rc;
	CURL *handle = curl.init();
	if (!handle)
		return error_say(err, ERROR_MACHINE, -ELIBBAD, "libcurl does not start");
	// libcurl reads the variables for proxies itself, and gives credentials only to the URL's own host.
	curl.set(handle, CURLOPT_FOLLOWLOCATION, 1L);
	curl.set(handle, CURLOPT_MAXREDIRS, MAX_REDIRECTS);
	bool is_encrypted = strncasecmp(url, "https:", strlen("https:")) == 0;
	// The options that replace this one are newer than the libcurl of Ubuntu 22.04.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
	curl.set(handle, CURLOPT_REDIR_PROTOCOLS, (long)(CURLPROTO_HTTPS | (is_encrypted ? 0 : CURLPROTO_HTTP)));
#pragma GCC diagnostic pop
	curl.set(handle, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_S);
	curl.set(handle, CURLOPT_NETRC, (long)CURL_NETRC_OPTIONAL);
	curl.set(handle, CURLOPT_ACCEPT_ENCODING, "");
	curl.set(handle, CURLOPT_USERAGENT, "rec-trace/" REC_TRACE_VERSION);
	curl.set(handle, CURLOPT_WRITEFUNCTION, take_body);
	curl.set(handle, CURLOPT_XFERINFOFUNCTION, watch);
	const char *authorities = getenv("CURL_CA_BUNDLE") ?: getenv("SSL_CERT_FILE");
	if (authorities && *authorities)
		curl.set(handle, CURLOPT_CAINFO, authorities);
	*ret = xmalloc(sizeof(**ret));
	**ret = (struct symbol_server){ .url = xstrdup(url), .shown = shown, .cache = cache, .handle = handle };
	return 0;
}

void symbol_server_destroy(struct symbol_server *server)
{
	if (!server)
		return;
	curl.cleanup(server->handle);
	free(server->url);
	free(server);
}

static CURLcode perform(const struct symbol_server *server, const char *path, struct http_reply *reply)
{
	CLEANUP(freep) char *url = url_of_file(server->url, path);
	// nuget.org gives a PDB only to those who know its checksum.
	CLEANUP(freep) char *checksum = xasprintf("SymbolChecksum: %s", reply->key->checksum);
	struct curl_slist header = { .data = checksum };
	curl.set(server->handle, CURLOPT_URL, url);
	curl.set(server->handle, CURLOPT_HTTPHEADER, *reply->key->checksum ? &header : NULL);
	curl.set(server->handle, CURLOPT_WRITEDATA, reply);
	curl.set(server->handle, CURLOPT_XFERINFODATA, reply);
	curl.set(server->handle, CURLOPT_NOPROGRESS, 0L);
	CURLcode code = curl.perform(server->handle);
	curl.get(server->handle, CURLINFO_RESPONSE_CODE, &reply->status);
	curl.set(server->handle, CURLOPT_NOPROGRESS, 1L);
	curl.set(server->handle, CURLOPT_HTTPHEADER, NULL);
	reply->transfer.observer->idle(reply->transfer.observer->context);
	return code;
}

// -ENOENT, without a cause, if the server lacks the file.
static int judge_reply(struct symbol_server *server, const struct http_reply *reply, CURLcode code, struct error *err)
{
	if (reply->failure)
		return reply->failure;
	// libcurl's longer messages may quote the URL.
	if (code != CURLE_OK && code != CURLE_WRITE_ERROR)
		return error_say(err, ERROR_FAILED, reply->status ? -EIO : -EHOSTUNREACH, "%s",
				 code == CURLE_UNSUPPORTED_PROTOCOL && reply->status
					 ? "it redirects to a protocol that is not allowed"
					 : curl.explain(code));
	if (reply->status == HTTP_OK)
		return 0;
	bool refuses_keys = strstr(reply->head, DEBUGINFOD_REFUSAL);
	server->is_debuginfod |= refuses_keys;
	if (refuses_keys || reply->status == HTTP_NOT_FOUND || reply->status == HTTP_GONE ||
	    reply->status == HTTP_BAD_REQUEST)
		return -ENOENT;
	bool is_denied = reply->status == HTTP_UNAUTHORIZED || reply->status == HTTP_FORBIDDEN;
	return error_say(err, ERROR_FAILED, reply->status == HTTP_FORBIDDEN ? -EPERM : -EIO,
			 "it answers with the status %ld%s", reply->status,
			 is_denied ? " (credentials go in the URL or in ~/.netrc)" : "");
}

static int download(struct symbol_server *server, const struct store_key *key, const char *path, struct candidate *best,
		    struct error *err)
{
	const struct fetch_observer *observer = server->cache->observer;
	CLEANUP(closep) int fd = symbol_cache_begin(server->cache, err);
	if (fd < 0)
		return -EIO;
	struct http_reply reply = { key, server->handle, transfer_begin(key, server->shown, observer), fd, .err = err };
	CURLcode code = perform(server, path, &reply);
	int rc = judge_reply(server, &reply, code, err);
	if (rc < 0)
		return rc;
	struct error why;
	enum candidate_worth before = best->worth;
	if (candidate_offer(best, key, TAKE_FD(fd), &why) < 0)
		return error_say(err, ERROR_FAILED, -EBADMSG, "the reply %s", why.cause);
	observer->downloaded(observer->context, &reply.transfer.progress);
	if (best->worth > before)
		symbol_cache_keep(server->cache, key, best->fd);
	// It has nothing better, so it need not be asked again at once.
	return best->worth < CANDIDATE_HAS_LINES ? -ENODATA : 0;
}

int symbol_server_search(struct symbol_server *server, const struct store_key *key, struct candidate *best,
			 struct error *err)
{
	if (symbol_cache_knows_absence(server->url, key))
		return 0;
	int rc = server->is_debuginfod ? -ENOENT : download(server, key, key->path, best, err);
	if ((rc == -ENOENT || rc == -EPERM) && *key->build_id) {
		CLEANUP(freep) char *path = xasprintf("buildid/%s/debuginfo", key->build_id);
		int second = download(server, key, path, best, err);
		rc = second == -ENOENT ? rc : second;
	}
	if (rc != -ENOENT && rc != -ENODATA)
		return rc;
	symbol_cache_note_absence(server->url, key);
	return 0;
}
