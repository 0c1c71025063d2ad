#include "unwind/arm64_record_rule.h"

#include "unwind/arm64_rule.h"

#define SUB_FROM_SP 0xd10003ff // With the amount from bit 10, and bit 22 set if that counts in pages.

// Places count from the stack pointer, upwards.
struct arm64_frame {
	int64_t top, fp;
	bool has_fp;
	struct {
		bool is_saved;
		int64_t at;
	} registers[ARM64_SP];
};

// The instructions of a prologue, or of an epilogue without its return.
static uint32_t count_instructions(struct cursor codes)
{
	uint32_t count = 0;
	for (struct arm64_code code; arm64_record_next_code(&codes, &code) && code.operation < ARM64_END;)
		count++;
	return count;
}

static void note_save(struct arm64_frame *frame, unsigned number, int64_t at)
{
	if (number && number < ARM64_SP) {
		frame->registers[number].is_saved = true;
		frame->registers[number].at = at;
	}
}

static struct saved_register place_of(const struct arm64_frame *frame, unsigned number)
{
	if (!frame->registers[number].is_saved)
		return (struct saved_register){ .where = SAVED_SAME };
	return (struct saved_register){ SAVED_AT_CFA, frame->registers[number].at - frame->top };
}

// Leaves out the first `skipped` codes, whose instructions a prologue has yet to run or an epilogue has run.
static struct unwind_rule undo(struct cursor codes, uint32_t skipped)
{
	struct arm64_frame frame = { 0 };
	struct arm64_code code = { 0 };
	for (unsigned next_pairs = 0; code.operation != ARM64_END;) {
		if (!arm64_record_next_code(&codes, &code) || frame.top > ARM64_MAX_FRAME_SIZE)
			return (struct unwind_rule){ .kind = RULE_NONE };
		if (skipped) {
			skipped--;
			continue;
		}
		if (code.operation == ARM64_SAVE) {
			note_save(&frame, code.first, frame.top + code.offset);
			for (unsigned i = 0; code.second && i <= 2 * next_pairs; i++)
				note_save(&frame, code.second + i, frame.top + code.offset + 8 * (i + 1L));
		} else if (code.operation == ARM64_SET_FP) {
			// From there on the stack pointer is free to move.
			frame.has_fp = true;
			frame.fp = frame.top + code.offset;
		}
		next_pairs = code.operation == ARM64_SAVE_NEXT ? next_pairs + 1 : 0;
		frame.top += code.pushed;
	}
	return (struct unwind_rule){ .kind = RULE_OFFSET,
				     .cfa_register = frame.has_fp ? ARM64_X29 : ARM64_SP,
				     .cfa_offset = frame.top - frame.fp,
				     .return_address = place_of(&frame, ARM64_X30),
				     .fp = place_of(&frame, ARM64_X29),
				     .base = place_of(&frame, ARM64_X19) };
}

// Finds the last epilogue that starts at or before the instruction.
static bool find_epilogue(struct arm64_record record, uint32_t instruction, uint32_t *start, struct cursor *codes)
{
	if (record.ends_in_epilogue) {
		*codes = cursor_at(record.codes, record.epilogue_index);
		*start = record.length - count_instructions(*codes) - 1;
		return *start <= instruction;
	}
	bool is_found = false;
	while (record.scopes.left) {
		uint32_t scope = cursor_u32(&record.scopes);
		if (arm64_bits(scope, 0, 18) > instruction)
			break;
		*start = arm64_bits(scope, 0, 18);
		*codes = cursor_at(record.codes, arm64_bits(scope, 22, 10));
		is_found = true;
	}
	return is_found;
}

struct unwind_rule arm64_record_rule(struct cursor bytes, uint64_t offset, bool inherits_frame,
				     const struct code_point *point)
{
	struct arm64_record record;
	uint64_t instruction = offset / ARM64_INSTRUCTION_SIZE;
	if (!arm64_record_parse(bytes, &record) || instruction > record.length)
		return (struct unwind_rule){ .kind = RULE_NONE };
	uint32_t prologue_length = count_instructions(record.codes), start = 0;
	if (instruction + inherits_frame < prologue_length)
		return undo(record.codes, prologue_length - instruction - inherits_frame);
	struct cursor epilogue;
	if (point->interrupted && find_epilogue(record, instruction, &start, &epilogue) &&
	    instruction - start <= count_instructions(epilogue))
		return undo(epilogue, instruction - start);
	return undo(record.codes, 0);
}

bool arm64_record_inherits_frame(struct cursor bytes, uint32_t first_instruction)
{
	struct arm64_record record;
	struct arm64_code code, first = { 0 };
	if (!arm64_record_parse(bytes, &record))
		return false;
	while (arm64_record_next_code(&record.codes, &code) && code.operation < ARM64_END)
		first = code;
	uint32_t subtracted = arm64_bits(first_instruction, 10, 12) << 12 * arm64_bits(first_instruction, 22, 1);
	bool subtracts_it = (first_instruction & 0xff8003ff) == SUB_FROM_SP && subtracted == first.pushed;
	return first.operation == ARM64_ALLOCATE && !subtracts_it;
}
