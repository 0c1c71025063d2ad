#include "tests/unit/image/go_fixture.h"
#include "unwind/go_rules.h"

#define LOOKUPS 256

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(elf_file_close) struct elf_file file = go_file_of(data, size, ".data.rel.ro");
	CLEANUP(go_rules_free) struct go_rules rules;
	go_rules_read(&rules, &file);
	close(file.fd);
	for (uint64_t i = 0; i < LOOKUPS; i++) {
		uint64_t vaddr = i % 2 ? rules.start + i / 2 : rules.end - i / 2, end;
		struct unwind_rule rule = go_rule_at(&rules, vaddr, &end);
		if (rule.kind != RULE_NONE && (end <= vaddr || rule.cfa_offset < 0))
			abort();
	}
	return 0;
}
