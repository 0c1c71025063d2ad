// Unwind rules for code without call frame information: musl, the C library's start files, hand-written assembly.
#pragma once
#include "unwind/uncovered_code.h"
#include "unwind/unwind_rule.h"

// vaddr is the start of an instruction or the last byte of a call. RULE_NONE when unsure.
struct unwind_rule code_rule_at(const struct uncovered_code *code, uint64_t vaddr);
