// With -X perf, Python calls each function through a copy of one trampoline, so that a perf map can name it.
#pragma once
#include "base/cursor.h"
#include "unwind/unwind_rule.h"

// The rule before the instruction at that offset in an anonymous mapping, from the mapping's first bytes. RULE_NONE if
// it holds other code, or trampolines that keep a frame pointer.
struct unwind_rule python_trampoline_rule(struct cursor start, uint64_t offset);
