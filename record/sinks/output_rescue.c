#include "record/sinks/output_rescue.h"

#include "base/file.h"
#include "base/text.h"

#define NFS_DELETED_PREFIX ".nfs" // NFS keeps an open file that was deleted under such a name, until it is closed.

static int restore(struct output_file *file, const char *path)
{
	struct error ignored;
	CLEANUP(output_file_close) struct output_file copy = { 0 };
	int rc = output_file_open_new(&copy, path, TRACE_EXTENSION, 0, &ignored);
	if (rc < 0 || (rc = file_copy(file->fd, copy.fd)) < 0 || (rc = output_file_publish(&copy, "", 0, &ignored)) < 0)
		return rc;
	struct output_file deleted = *file;
	*file = copy;
	copy = deleted;
	return 0;
}

int output_rescue(struct output_file *file, enum output_fate *ret_fate, struct error *err)
{
	// A descriptor that we were handed may well be that of a file without a name.
	if (file->is_stream || file_has_path(file->fd, file->path)) {
		*ret_fate = OUTPUT_UNTOUCHED;
		return 0;
	}
	CLEANUP(freep) char *moved = file_find_path(file->fd);
	if (moved && !text_starts_with(basename(moved), NFS_DELETED_PREFIX)) {
		free(file->path);
		file->path = TAKE(moved);
		*ret_fate = OUTPUT_MOVED;
		return 0;
	}

	// Its folder may be gone too, or lack the room for a second copy.
	const char *const refuges[] = { ".", getenv("TMPDIR"), "/var/tmp", "/tmp" };
	int rc = restore(file, file->path);
	for (size_t i = 0; rc < 0 && i < ARRAY_SIZE(refuges); i++) {
		if (!refuges[i] || !*refuges[i])
			continue;
		CLEANUP(freep) char *path = xasprintf("%s/%s", refuges[i], basename(file->path));
		if (restore(file, path) == 0)
			rc = 0;
	}
	if (rc < 0) {
		error_set(err, rc, "%s was deleted during the recording, and cannot be written again", file->path);
		error_advise(err, "Choose a folder that nothing cleans up with --output.");
		return rc;
	}
	*ret_fate = OUTPUT_RESTORED;
	return 0;
}
