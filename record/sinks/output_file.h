// Creates a file for a trace or for what is made of one. It has no name until it is published, so a failure or a signal
// before then leaves nothing behind, and leaves an existing file as it was.
#pragma once
#include <stdbool.h>

#include "base/error.h"
#include "record/sinks/output_name.h"

struct output_file {
	int fd;
	bool seekable;
	bool is_stream;	 // A descriptor, a FIFO or a device, which is written as it is.
	bool in_place;	 // An existing file that cannot be replaced by renaming, and has to be emptied.
	bool is_unnamed; // Until it is published.
	char *path;	 // Once it is published, the name that it got.
	struct output_naming naming;
};

// Whether it names standard output, another descriptor, a FIFO or a device: nothing that could be read back.
bool output_path_is_stream(const char *path);
// For a name that the user gave. Mode 0600, and owned by the user who called sudo. "-" is standard output.
MUST_CHECK int output_file_open(struct output_file *file, const char *path, struct error *err);
// Always a regular file. With an extension, the name is one that we chose, and nothing is replaced: the last two are
// those of struct output_naming. With NULL, it replaces even a FIFO or a device.
MUST_CHECK int output_file_open_new(struct output_file *file, const char *path, const char *extension, unsigned number,
				    struct error *err);
// Adds these bytes to the file, and puts it in its place.
MUST_CHECK int output_file_publish(struct output_file *file, const void *bytes, size_t size, struct error *err);
// Waits until the published file and its name are on the disk, and closes the descriptor. The path remains.
MUST_CHECK int output_file_finish(struct output_file *file, struct error *err);
// A file that was not published disappears.
void output_file_close(struct output_file *file);

// Words a failure to write the file.
int output_file_explain(const struct output_file *file, int code, struct error *err);

// Under sudo, gives an open file or folder to the user who called it.
void output_give_to_sudo_user(int fd);
// Creates a folder for traces, unless the name is taken. Returns 0 or a negative errno.
int output_folder_create(const char *path);
