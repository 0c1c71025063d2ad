// Internal to the trace model: the files that a verb's operands stand for.
#pragma once
#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

// Whether the operand is a folder, or a pattern that is no file's name.
bool operand_is_group(const char *operand);

// `problem` is NULL for a file to read, and else says why that file or folder is left out. `is_named` is for an operand
// itself. A failure ends the listing.
typedef int listed_file_visitor(void *context, const char *path, bool is_named, const char *problem);

// A folder stands for the traces in it and in its subfolders, by their names, without hidden entries and without
// following links to folders. A pattern stands for what it matches. Returns the visitor's failure, or ERROR_INPUT if
// the folder or pattern has no trace.
MUST_CHECK int file_list_visit(const char *operand, listed_file_visitor *visit, void *context, struct error *err);

// A new string: the operands as words for a shell. A long list becomes the pattern that gives it, if there is one.
char *file_list_shell_words(const char *const *operands, size_t count);
