// Matches the name that a user gives to a source file with a path of the build machine, and finds the file's text.
#pragma once
#include "base/buffer.h"
#include "base/cursor.h"

// How many names the paths have in common at their ends. Either may have backslashes, and then case does not count.
size_t source_path_overlap(const char *a, const char *b);
// Reads the file that the user named. If `name` is no file, looks for the ever shorter ends of the trace's path in the
// current folder, for that path itself, and then anywhere below the current folder. There the file must have the user's
// name and be no link, so the trace never chooses what is read. Returns the path as a new string, or NULL.
char *source_file_read(const char *name, const char *trace_path, struct buffer *text);
// Turns a file's bytes into UTF-8 if their mark says UTF-16, and returns the text without a mark.
struct cursor source_text_decode(struct buffer *bytes);
// Replaces `line` with the next one, as the compiler of that path counts them, without its end and its tabs.
void source_text_take_line(struct cursor *text, const char *path, struct buffer *line);
