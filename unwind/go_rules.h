// The unwind rules of a Go program's functions. A zeroed struct holds none.
#pragma once
#include "image/elf_file.h"
#include "unwind/unwind_rule.h"

struct go_rules {
	struct go_frame *frames; // Sorted.
	size_t count, capacity;
	struct buffer programs;
	uint64_t start, end; // The link-time addresses of the code whose frames they describe.
	bool is_partial;
};

void go_rules_read(struct go_rules *rules, const struct elf_file *file);
void go_rules_free(struct go_rules *rules);
// RULE_NONE if they do not describe the address. Otherwise *end_vaddr is where the rule stops holding.
struct unwind_rule go_rule_at(const struct go_rules *rules, uint64_t vaddr, uint64_t *end_vaddr);
