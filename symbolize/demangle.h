// Readable names for C++ and Rust symbols.
#pragma once

// Returns a new string: the name demangled, or as it was. Time and size are bounded whatever the name holds.
char *demangle(const char *name);
