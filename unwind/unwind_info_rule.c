#include "unwind/unwind_info_rule.h"

#include "unwind/x64_frame.h"

static bool has_run(const struct unwind_info *info, const struct unwind_code *code, int64_t offset)
{
	return offset >= info->prologue_size || offset >= code->done_at;
}

// The frame before anything is undone. Once a frame pointer is set, the stack pointer is free to move.
static struct x64_frame fixed_frame(struct unwind_info info, int64_t offset)
{
	struct unwind_code code;
	while (unwind_info_next_code(&info, &code))
		if (code.operation == UNWIND_SET_FRAME_POINTER && has_run(&info, &code, offset))
			return (struct x64_frame){ .from_fp = true, .top = -code.bytes };
	return (struct x64_frame){ 0 };
}

static struct unwind_rule undo_prologue(struct unwind_info info, int64_t offset)
{
	struct x64_frame frame = fixed_frame(info, offset);
	int64_t bottom = frame.top;
	struct unwind_code code;
	while (unwind_info_next_code(&info, &code)) {
		if (!has_run(&info, &code, offset))
			continue;
		if (code.operation == UNWIND_PUSH_NONVOLATILE)
			x64_frame_pop(&frame, code.x64_register);
		else if (code.operation == UNWIND_ALLOC_SMALL || code.operation == UNWIND_ALLOC_LARGE)
			frame.top += code.bytes;
		else if (code.operation == UNWIND_SET_FRAME_POINTER)
			frame.top = bottom;
		else if (code.operation == UNWIND_SAVE_NONVOLATILE || code.operation == UNWIND_SAVE_NONVOLATILE_FAR)
			x64_frame_restore(&frame, code.x64_register, bottom + code.bytes);
	}
	if (info.codes.overrun || (frame.from_fp && info.frame_register != X64_RBP))
		return (struct unwind_rule){ .kind = RULE_NONE };
	return x64_frame_rule(&frame);
}

struct unwind_rule unwind_info_rule(struct cursor record, const struct function_position *position,
				    const struct code_point *point)
{
	struct unwind_info info;
	if (!unwind_info_parse(&record, &info) || (info.flags & UNWIND_FLAG_CHAINED))
		return (struct unwind_rule){ .kind = RULE_NONE };
	struct x64_frame frame;
	if (point->interrupted && position->offset >= info.prologue_size &&
	    x64_epilogue_run(cursor_over(point->code, point->code_size), position, &frame))
		return x64_frame_rule(&frame);
	// A return address can lie in a prologue too: a large frame is probed by a call.
	return undo_prologue(info, position->offset);
}
