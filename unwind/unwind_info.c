// A record is a header and a list of codes, each of which undoes one instruction of the prologue, last one first.
// A method entered by on-stack replacement lists the frame that it inherits too, as codes at prologue offset 0.
#include "unwind/unwind_info.h"

#include "unwind/x64_frame.h"

#define HEADER_SIZE 4
#define SLOT_SIZE 2
#define VERSION 1
#define FLAG_CHAINED 4

enum operation {
	PUSH_NONVOLATILE = 0,
	ALLOC_LARGE = 1,
	ALLOC_SMALL = 2,
	SET_FRAME_POINTER = 3,
	SAVE_NONVOLATILE = 4,
	SAVE_NONVOLATILE_FAR = 5,
	SAVE_XMM = 8,
	SAVE_XMM_FAR = 9,
	SET_FRAME_POINTER_LARGE = 11, // .NET's own, outside Windows.
};

struct header {
	uint8_t flags;
	uint8_t prologue_size;
	uint8_t frame_register;
	uint8_t frame_offset; // In units of 16 bytes.
	struct cursor codes;
};

struct code {
	uint8_t done_at; // The offset of the instruction after the one described.
	uint8_t operation;
	uint8_t x64_register;
	int64_t bytes;
};

const struct runtime_function *runtime_function_at_or_below(const struct runtime_function *functions, size_t count,
							    uint64_t rva)
{
	size_t low = 0;
	while (low < count) {
		size_t middle = low + (count - low) / 2;
		if (functions[middle].begin <= rva)
			low = middle + 1;
		else
			count = middle;
	}
	return low ? &functions[low - 1] : NULL;
}

static bool parse_header(struct cursor *info, struct header *ret)
{
	uint8_t version_and_flags = cursor_u8(info);
	ret->flags = version_and_flags >> 3;
	ret->prologue_size = cursor_u8(info);
	uint8_t slot_count = cursor_u8(info);
	uint8_t frame = cursor_u8(info);
	ret->frame_register = frame & 15;
	ret->frame_offset = frame >> 4;
	ret->codes = cursor_split(info, slot_count * SLOT_SIZE);
	return !info->overrun && (version_and_flags & 7) == VERSION;
}

// False at the end of the codes; header->codes.overrun then tells whether they were malformed.
static bool next_code(struct header *header, struct code *ret)
{
	struct cursor *c = &header->codes;
	if (!c->left)
		return false;
	uint16_t slot = cursor_u16(c);
	uint8_t operand = slot >> 12;
	*ret = (struct code){ .done_at = slot & 0xff, .operation = slot >> 8 & 15, .x64_register = operand };
	switch (ret->operation) {
	case PUSH_NONVOLATILE:
		break;
	case ALLOC_SMALL:
		ret->bytes = (operand + 1) * 8;
		break;
	case ALLOC_LARGE:
		ret->bytes = operand ? cursor_u32(c) : cursor_u16(c) * 8U;
		break;
	case SET_FRAME_POINTER:
		ret->bytes = header->frame_offset * 16;
		break;
	case SET_FRAME_POINTER_LARGE:
		ret->operation = SET_FRAME_POINTER;
		ret->bytes = (int64_t)cursor_u32(c) * 16;
		break;
	case SAVE_NONVOLATILE:
	case SAVE_XMM:
		ret->bytes = cursor_u16(c) * 8;
		break;
	case SAVE_NONVOLATILE_FAR:
	case SAVE_XMM_FAR:
		ret->bytes = cursor_u32(c);
		break;
	default:
		c->overrun = true;
	}
	return !c->overrun;
}

size_t unwind_info_size(struct cursor info)
{
	struct header header;
	return parse_header(&info, &header) ? HEADER_SIZE + header.codes.left : 0;
}

bool unwind_info_parent(struct cursor info, struct runtime_function *parent)
{
	struct header header;
	if (!parse_header(&info, &header) || !(header.flags & FLAG_CHAINED))
		return false;
	cursor_skip(&info, header.codes.left % (2 * SLOT_SIZE)); // The slots are padded to an even number.
	*parent = runtime_function_parse(&info);
	return !info.overrun;
}

void unwind_info_copy_as_finished(struct cursor info, uint8_t *out)
{
	struct header header;
	if (!parse_header(&(struct cursor){ .pos = info.pos, .left = info.left }, &header))
		return;
	memcpy(out, info.pos, HEADER_SIZE + header.codes.left);
	out[1] = 0; // The prologue's size.
}

static bool has_run(const struct header *header, const struct code *code, int64_t offset)
{
	return offset >= header->prologue_size || offset >= code->done_at;
}

// The frame before anything is undone. Once a frame pointer is set, the stack pointer is free to move.
static struct x64_frame fixed_frame(struct header header, int64_t offset)
{
	struct code code;
	while (next_code(&header, &code))
		if (code.operation == SET_FRAME_POINTER && has_run(&header, &code, offset))
			return (struct x64_frame){ .from_fp = true, .top = -code.bytes };
	return (struct x64_frame){ 0 };
}

static struct unwind_rule undo_prologue(struct header header, int64_t offset)
{
	struct x64_frame frame = fixed_frame(header, offset);
	int64_t bottom = frame.top;
	struct code code;
	while (next_code(&header, &code)) {
		if (!has_run(&header, &code, offset))
			continue;
		if (code.operation == PUSH_NONVOLATILE)
			x64_frame_pop(&frame, code.x64_register);
		else if (code.operation == ALLOC_SMALL || code.operation == ALLOC_LARGE)
			frame.top += code.bytes;
		else if (code.operation == SET_FRAME_POINTER)
			frame.top = bottom;
		else if (code.operation == SAVE_NONVOLATILE || code.operation == SAVE_NONVOLATILE_FAR)
			x64_frame_restore(&frame, code.x64_register, bottom + code.bytes);
	}
	if (header.codes.overrun || (frame.from_fp && header.frame_register != X64_RBP))
		return (struct unwind_rule){ .kind = RULE_NONE };
	return x64_frame_rule(&frame);
}

struct unwind_rule unwind_info_rule(struct cursor info, const struct function_position *position,
				    const struct code_point *point)
{
	struct header header;
	if (!parse_header(&info, &header) || (header.flags & FLAG_CHAINED))
		return (struct unwind_rule){ .kind = RULE_NONE };
	struct x64_frame frame;
	if (point->interrupted && position->offset >= header.prologue_size &&
	    x64_epilogue_run(cursor_over(point->code, point->code_size), position, &frame))
		return x64_frame_rule(&frame);
	// A return address can lie in a prologue too: a large frame is probed by a call.
	return undo_prologue(header, position->offset);
}
