// The names of the files that we write. A name that the user gave replaces a file; a name that we chose never does.
#pragma once
#include <stdbool.h>

#define TRACE_EXTENSION ".nettrace"

// How a name of our own choice varies until it is free. A zeroed struct stands for a name that the user gave.
struct output_naming {
	const char *extension; // A number goes before this, if the path ends in it. It is not copied.
	// 0 tries "t.html", "t-2.html" and so on. 2, for a member of a series, tries "t.2.html", "t.3.html" and so on.
	unsigned number;
};

// A new string. `wanted` is as record_settings.output; a folder, or NULL, gets "<name>_<yyyyMMdd>_<HHmmss>.nettrace".
char *output_path_choose(const char *wanted, const char *name, struct output_naming *ret_naming);
// A new string: the name to try after that many were taken.
char *output_name_candidate(const char *path, struct output_naming naming, unsigned taken_count);
// A new string: the folder that holds the path.
char *output_name_folder(const char *path);
// Renames a file to *path, or by the naming to the first name that is free, and updates both. It follows no symlink at
// the new name. Returns 0 or a negative errno.
int output_name_give(const char *old_path, char **path, struct output_naming *naming);
