// Runs the instructions of one FDE, and puts their result in the form of an unwind rule.
#pragma once
#include "base/map.h"
#include "unwind/cfi_row.h"
#include "unwind/cfi_table.h"

// The entry must cover vaddr. RULE_NONE if it is damaged.
// The rule holds from vaddr up to *end_vaddr. `known`, which may be NULL, keeps the rules that were worked out, for
// other rows with the same instructions. It owns its values.
struct unwind_rule cfi_rule_at(const struct cfi_entry *entry, uint64_t vaddr, struct map *known, uint64_t *end_vaddr);
// The same in full. False if the entry is damaged.
bool cfi_row_at(const struct cfi_entry *entry, uint64_t vaddr, struct cfi_row *ret);
