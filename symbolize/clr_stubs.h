// Names the stubs that the .NET runtime generates, by the shape of their code: no event tells of most of them.
#pragma once
#include "base/cursor.h"
#include "base/ranges.h"

#define CLR_STUB_MAX_SIZE 192

// `code` is memory that belongs to no method. Returns the name of the stub that holds its byte `at`, and sets *ret to
// the stub's place in `code`; or returns NULL. The name is a constant. `machine` is EM_X86_64 or EM_AARCH64.
const char *clr_stub_find(unsigned machine, struct cursor code, size_t at, struct range *ret);
