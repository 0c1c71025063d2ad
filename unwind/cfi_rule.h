// Runs the instructions of one FDE, and puts their result in the form of an unwind rule.
#pragma once
#include "unwind/cfi_table.h"
#include "unwind/unwind_rule.h"

// The entry must cover vaddr. RULE_NONE if it is damaged, or says what a rule cannot express.
// The rule holds from vaddr up to *end_vaddr.
struct unwind_rule cfi_rule_at(const struct cfi_entry *entry, uint64_t vaddr, uint64_t *end_vaddr);
