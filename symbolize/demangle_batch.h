// Demangles the names that demangle.h leaves alone, in a child process that is stopped when it takes too long. It
// blocks meanwhile: a child gets a second of CPU time, and a name 20 ms.
#pragma once
#include <stddef.h>

// Returns an array of new strings, with NULL for each name that could not be demangled.
char **demangle_batch(const char *const *names, size_t count);
