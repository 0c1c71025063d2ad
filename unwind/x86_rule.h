// Derives an unwind rule from x86-64 machine code.
#pragma once
#include "unwind/uncovered_code.h"
#include "unwind/unwind_rule.h"

// vaddr is the start of an instruction or the last byte of a call. RULE_NONE when unsure.
struct unwind_rule x86_rule_at(const struct uncovered_code *code, uint64_t vaddr);
