// Runs the instructions of one FDE, and puts their result in the form of an unwind rule.
#pragma once
#include "unwind/cfi_row.h"
#include "unwind/cfi_table.h"

// The entry must cover vaddr. RULE_NONE if it is damaged.
// The rule holds from vaddr up to *end_vaddr.
struct unwind_rule cfi_rule_at(const struct cfi_entry *entry, uint64_t vaddr, uint64_t *end_vaddr);
// The same in full. False if the entry is damaged.
bool cfi_row_at(const struct cfi_entry *entry, uint64_t vaddr, struct cfi_row *ret);
