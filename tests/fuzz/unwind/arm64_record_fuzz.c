// The input is an ARM64 unwind record, and its first word is also a packed one.
#include <stdlib.h>

#include "unwind/arm64_record_rule.h"

#define INSTRUCTIONS 48

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void find_rules(struct cursor bytes, uint32_t first_instruction)
{
	struct arm64_record record;
	if (!arm64_record_parse(bytes, &record))
		return;
	if (record.size > bytes.left || record.size > ARM64_RECORD_MAX_SIZE)
		abort();
	bool inherits_frame = arm64_record_inherits_frame(bytes, first_instruction);
	for (uint32_t i = 0; i < INSTRUCTIONS; i++) {
		uint64_t instruction = i % 2 ? record.length - i / 2 : i / 2;
		arm64_record_rule(bytes, instruction * ARM64_INSTRUCTION_SIZE, inherits_frame,
				  &(struct code_point){ .interrupted = true });
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor c = cursor_over(data, size);
	uint32_t word = cursor_u32(&c);
	find_rules(cursor_over(data, size), word);
	CLEANUP(buffer_free) struct buffer unpacked = { 0 };
	arm64_record_unpack(word, &unpacked);
	find_rules(cursor_over(unpacked.data, unpacked.size), word);
	return 0;
}
