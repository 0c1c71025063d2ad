#include "record/sinks/output_name.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/alloc.h"

#define MAX_TAKEN_NAMES 1000000

char *output_path_choose(const char *wanted, const char *name, struct output_naming *ret_naming)
{
	struct stat status;
	size_t length = wanted ? strlen(wanted) : 0;
	bool is_folder =
		length && (wanted[length - 1] == '/' || (stat(wanted, &status) == 0 && S_ISDIR(status.st_mode)));
	*ret_naming = (struct output_naming){ 0 };
	if (length && (!is_folder || strcmp(wanted, "-") == 0))
		return xstrdup(wanted);

	char stamp[32];
	time_t now = time(NULL);
	struct tm local;
	strftime(stamp, sizeof(stamp), "%Y%m%d_%H%M%S", localtime_r(&now, &local));
	CLEANUP(freep) char *stem = xstrndup(name, 64);
	for (char *c = stem; *c; c++) // A process chooses its own name.
		if ((unsigned char)*c <= ' ' || *c == '/' || *c == 0x7f || (c == stem && (*c == '-' || *c == '.')))
			*c = '_';
	ret_naming->extension = TRACE_EXTENSION;
	return xasprintf("%s%s%s_%s" TRACE_EXTENSION, length ? wanted : "",
			 length && wanted[length - 1] != '/' ? "/" : "", stem, stamp);
}

char *output_name_candidate(const char *path, struct output_naming naming, unsigned taken_count)
{
	if (!naming.extension || (!naming.number && !taken_count))
		return xstrdup(path);
	size_t stem = strlen(path), extension = strlen(naming.extension);
	if (stem > extension && strcmp(path + stem - extension, naming.extension) == 0)
		stem -= extension;
	return xasprintf("%.*s%c%u%s", (int)stem, path, naming.number ? '.' : '-', (naming.number ?: 1) + taken_count,
			 path + stem);
}

char *output_name_folder(const char *path)
{
	CLEANUP(freep) char *copy = xstrdup(path);
	return xstrdup(dirname(copy));
}

static int rename_if_free(const char *old_path, const char *path)
{
	if (renameat2(AT_FDCWD, old_path, AT_FDCWD, path, RENAME_NOREPLACE) == 0)
		return 0;
	if (errno == EEXIST)
		return -EEXIST;
	// NFS, 9p and many FUSE file systems lack the flag. An empty file can claim the name there.
	CLEANUP(closep) int claim = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (claim < 0)
		return -errno;
	closep(&claim);
	int rc = rename(old_path, path) < 0 ? -errno : 0;
	if (rc < 0)
		unlink(path);
	return rc;
}

int output_name_give(const char *old_path, char **path, struct output_naming *naming)
{
	if (!naming->extension)
		return rename(old_path, *path) < 0 ? -errno : 0;
	int rc = -EEXIST;
	for (unsigned taken_count = 0; rc == -EEXIST && taken_count < MAX_TAKEN_NAMES; taken_count++) {
		CLEANUP(freep) char *candidate = output_name_candidate(*path, *naming, taken_count);
		rc = rename_if_free(old_path, candidate);
		if (rc == 0) {
			free(*path);
			*path = TAKE(candidate);
			naming->number += naming->number ? taken_count : 0;
		}
	}
	return rc;
}
