// Steps through a stack of any bytes by rules of any bytes.
#include "base/cursor.h"
#include "unwind/frame.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	struct cursor rules = cursor_split(&input, cursor_u8(&input) % 16 * sizeof(struct unwind_rule));
	struct capture capture = { .has_registers = true };
	capture.registers[REG_SP] = cursor_u64(&input);
	capture.registers[REG_FP] = capture.registers[REG_SP] + cursor_u8(&input);
	capture.stack = input.pos;
	capture.stack_size = input.left;

	struct frame frame;
	frame_init(&frame, &capture);
	for (const uint8_t *bytes; (bytes = cursor_take(&rules, 1, sizeof(struct unwind_rule)));) {
		struct unwind_rule rule;
		memcpy(&rule, bytes, sizeof(rule));
		if (!frame_step(&frame, &rule))
			frame_step_by_pointer(&frame);
	}
	return 0;
}
