// Readable names for C++, Rust and D symbols.
#pragma once
#include <stdbool.h>

// Returns a new string: the name demangled, or as it was. Time and size are bounded whatever the name holds.
char *demangle(const char *name);
// Whether demangle() leaves the name as it is, because it might take too long or too much stack: see demangle_batch.h.
bool demangle_is_hard(const char *name);
// Only for a process that may hang or crash. NULL if the name cannot be demangled.
char *demangle_without_limits(const char *name);
