#include "fetch/cache.h"

#include <fcntl.h>
#include <fts.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <xxhash.h>

#include "base/file.h"
#include "fetch/transfer.h"

#define FOLDER "rec-trace/symbols"
#define ABSENCES ".absent" // No key starts with a dot.
#define UNUSED_S (30L * 24 * 3600)

char *user_cache_path(const char *name)
{
	const char *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
	if (caches && *caches == '/')
		return xasprintf("%s/%s", caches, name);
	return home && *home ? xasprintf("%s/.cache/%s", home, name) : NULL;
}

static char *path_of(const char *inside)
{
	CLEANUP(freep) char *name = xasprintf(FOLDER "/%s", inside);
	return user_cache_path(name);
}

// Makes the folders up to the path's last slash. A failure shows when the file is created.
static void make_folders(char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
}

void symbol_cache_search(const struct store_key *key, struct candidate *best)
{
	CLEANUP(freep) char *path = path_of(key->path);
	int fd = path ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
	if (fd < 0)
		return;
	futimens(fd, NULL); // The time of its last use.
	struct error unfit;
	if (candidate_offer(best, key, fd, &unfit) < 0)
		unlink(path);
}

static void prune(char *folder)
{
	FTS *walk = fts_open((char *[]){ folder, NULL }, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
	if (!walk)
		return;
	time_t oldest = time(NULL) - UNUSED_S;
	for (const FTSENT *entry; (entry = fts_read(walk));) {
		if (entry->fts_info == FTS_F && entry->fts_statp->st_mtime < oldest)
			unlink(entry->fts_path);
		else if (entry->fts_info == FTS_DP && entry->fts_level && entry->fts_statp->st_mtime < oldest)
			rmdir(entry->fts_path); // If it is empty.
	}
	fts_close(walk);
}

static int create_unnamed(const char *folder)
{
	int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	if (fd >= 0 || errno != EOPNOTSUPP)
		return fd < 0 ? -errno : fd;
	CLEANUP(freep) char *path = xasprintf("%s/.new-XXXXXX", folder);
	if ((fd = mkostemp(path, O_CLOEXEC)) < 0)
		return -errno;
	unlink(path);
	return fd;
}

static void warn_once(struct symbol_cache *cache, const char *path, int code)
{
	if (!cache->has_warned)
		fetch_warn(cache->observer,
			   "downloads cannot be kept in %s: %s. Set XDG_CACHE_HOME to a folder that you can write.",
			   path ?: "a cache", strerror(-code));
	cache->has_warned = true;
}

int symbol_cache_begin(struct symbol_cache *cache, struct error *err)
{
	CLEANUP(freep) char *folder = path_of("");
	int fd = -ENOENT;
	if (folder) {
		make_folders(folder);
		if (!cache->is_pruned)
			prune(folder);
		cache->is_pruned = true;
		fd = create_unnamed(folder);
	}
	if (fd >= 0)
		return fd;
	warn_once(cache, folder, fd);
	const char *temporary = getenv("TMPDIR") ?: "/tmp";
	fd = create_unnamed(temporary);
	return fd < 0 ? error_set(err, fd, "no file can be created in %s", temporary) : fd;
}

// For a file system without O_TMPFILE, where a file cannot get a name again.
static int copy_into_place(int fd, const char *path)
{
	CLEANUP(interruptions_release) sigset_t before __attribute__((unused)) = interruptions_hold();
	CLEANUP(freep) char *temporary = xasprintf("%s.XXXXXX", path);
	CLEANUP(closep) int copy = mkostemp(temporary, O_CLOEXEC);
	if (copy < 0)
		return -errno;
	int rc = file_copy(fd, copy);
	if (rc == 0 && rename(temporary, path) < 0)
		rc = -errno;
	if (rc < 0)
		unlink(temporary);
	return rc;
}

void symbol_cache_keep(struct symbol_cache *cache, const struct store_key *key, int fd)
{
	CLEANUP(freep) char *path = path_of(key->path), *link = xasprintf("/proc/self/fd/%d", fd);
	if (!path)
		return;
	make_folders(path);
	int rc = linkat(AT_FDCWD, link, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0 ? 0 : copy_into_place(fd, path);
	if (rc < 0)
		warn_once(cache, path, rc);
}

// The whole URL counts, since a server may deny having what these credentials may not read.
static char *absence_path(const char *server, const struct store_key *key)
{
	uint64_t hash = XXH3_64bits_withSeed(key->path, strlen(key->path), XXH3_64bits(server, strlen(server)));
	CLEANUP(freep) char *name = xasprintf(ABSENCES "/%016" PRIx64, hash);
	return path_of(name);
}

void symbol_cache_note_absence(const char *server, const struct store_key *key)
{
	CLEANUP(freep) char *path = absence_path(server, key);
	if (!path)
		return;
	make_folders(path);
	CLEANUP(closep) int fd = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
	if (fd >= 0)
		futimens(fd, NULL);
}

bool symbol_cache_knows_absence(const char *server, const struct store_key *key)
{
	CLEANUP(freep) char *path = absence_path(server, key);
	struct stat status;
	return path && stat(path, &status) == 0 && labs(time(NULL) - status.st_mtime) < CACHE_ABSENCE_MINUTES * 60L;
}
