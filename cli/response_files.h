// Replaces each word @FILE of a command line by the words in that file, as dotnet-trace does.
//
// Words are separated by blanks and lines. Double quotes keep blanks in a word, and nothing escapes a quote. A line
// that starts with # is a comment. A file may name further files.
#pragma once
#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"

// A zeroed struct is empty.
struct command_words {
	char **argv; // Ends with NULL. The words belong to it.
	size_t argc, capacity;
};

// Words from the first "--" on are left as they are. Failures are ERROR_INPUT. Free the words whatever it returns.
MUST_CHECK int response_files_expand(int argc, char **argv, struct command_words *ret, struct error *err);
// Adds the words in a file's bytes, which may be UTF-8, or UTF-16 or UTF-32 with a byte order mark. False if they are
// not text.
bool response_file_split(const struct buffer *bytes, struct command_words *words);
void command_words_free(struct command_words *words);
