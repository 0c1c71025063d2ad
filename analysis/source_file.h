// Matches the name that a user gives to a source file with a path of the build machine, and finds the file's text.
#pragma once
#include "base/buffer.h"

// How many names the paths have in common at their ends. Either may have backslashes, and then case does not count.
size_t source_path_overlap(const char *a, const char *b);
// Reads the file that the user named. If `name` is no file, looks for the ever shorter ends of the trace's path in the
// current folder, for that path itself, and then anywhere below the current folder. There the file must have the user's
// name and be no link, so the trace never chooses what is read. Returns the path as a new string, or NULL.
char *source_file_read(const char *name, const char *trace_path, struct buffer *text);
