// Creates a trace's file so that a recording which fails to start leaves an existing one as it was.
#pragma once
#include <stdbool.h>

#include "base/error.h"

struct output_file {
	int fd;
	bool seekable;
	bool in_place; // An existing file that cannot be replaced by renaming, and has yet to be emptied.
	char *path;
	char *temporary_path; // Until it is published.
};

// A new string. `wanted` is as record_settings.output; a folder, or NULL, gets "<name>_<yyyyMMdd>_<HHmmss>.nettrace".
char *output_path_choose(const char *wanted, const char *name);

// Mode 0600, and owned by the user who called sudo. "-" is standard output.
MUST_CHECK int output_file_open(struct output_file *file, const char *path, struct error *err);
// The same, but always a new regular file, even where a FIFO or a device has the name.
MUST_CHECK int output_file_replace(struct output_file *file, const char *path, struct error *err);
// Writes the file's first bytes, and puts it in its place.
MUST_CHECK int output_file_publish(struct output_file *file, const void *bytes, size_t size, struct error *err);
// Removes a file that was not published.
void output_file_close(struct output_file *file);

// Words a failure to write the file.
int output_file_explain(const struct output_file *file, int code, struct error *err);
