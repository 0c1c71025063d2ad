// Finds the statements of the stretches for which the JIT gave no IL offset. They come from inlining, or are blocks
// that it added, and may lie anywhere in the method. Each belongs to the statements from which control reaches it.
#pragma once
#include "events/line_map.h"

// The largest method that is decoded. It bounds time and memory.
#define UNMAPPED_CODE_MAX_SIZE (128 * 1024)

// `code` is the whole method, and the map has no lines yet. What no direct jump or fall-through reaches stays unknown.
// `machine` is EM_AARCH64, or on that CPU EM_X86_64.
void unmapped_code_assign(unsigned machine, struct line_map *map, struct cursor code);
