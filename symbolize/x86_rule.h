// Derives an unwind rule from x86-64 machine code.
#pragma once
#include "symbolize/bare_code.h"
#include "symbolize/unwind_rule.h"

// vaddr is the start of an instruction or the last byte of a call. RULE_NONE when unsure.
struct unwind_rule x86_rule_at(const struct bare_code *code, uint64_t vaddr);
