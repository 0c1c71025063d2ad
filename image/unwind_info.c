#include "image/unwind_info.h"

#include "base/sorted.h"

#define HEADER_SIZE 4
#define SLOT_SIZE 2
#define VERSION 1

const struct runtime_function *runtime_function_at_or_below(const struct runtime_function *functions, size_t count,
							    uint64_t rva)
{
	count = COUNT_UP_TO(functions, count, begin, rva);
	return count ? &functions[count - 1] : NULL;
}

bool unwind_info_parse(struct cursor *record, struct unwind_info *ret)
{
	uint8_t version_and_flags = cursor_u8(record);
	ret->flags = version_and_flags >> 3;
	ret->prologue_size = cursor_u8(record);
	uint8_t slot_count = cursor_u8(record);
	uint8_t frame = cursor_u8(record);
	ret->frame_register = frame & 15;
	ret->frame_offset = frame >> 4;
	ret->codes = cursor_split(record, slot_count * SLOT_SIZE);
	return !record->overrun && (version_and_flags & 7) == VERSION;
}

bool unwind_info_next_code(struct unwind_info *info, struct unwind_code *ret)
{
	struct cursor *c = &info->codes;
	if (!c->left)
		return false;
	uint16_t slot = cursor_u16(c);
	uint8_t operand = slot >> 12;
	*ret = (struct unwind_code){ .done_at = slot & 0xff, .operation = slot >> 8 & 15, .x64_register = operand };
	switch (ret->operation) {
	case UNWIND_PUSH_NONVOLATILE:
		break;
	case UNWIND_ALLOC_SMALL:
		ret->bytes = (operand + 1) * 8;
		break;
	case UNWIND_ALLOC_LARGE:
		ret->bytes = operand ? cursor_u32(c) : cursor_u16(c) * 8U;
		break;
	case UNWIND_SET_FRAME_POINTER:
		ret->bytes = info->frame_offset * 16;
		break;
	case UNWIND_SET_FRAME_POINTER_LARGE:
		ret->operation = UNWIND_SET_FRAME_POINTER;
		ret->bytes = (int64_t)cursor_u32(c) * 16;
		break;
	case UNWIND_SAVE_NONVOLATILE:
	case UNWIND_SAVE_XMM:
		ret->bytes = cursor_u16(c) * 8;
		break;
	case UNWIND_SAVE_NONVOLATILE_FAR:
	case UNWIND_SAVE_XMM_FAR:
		ret->bytes = cursor_u32(c);
		break;
	default:
		c->overrun = true;
	}
	return !c->overrun;
}

size_t unwind_info_size(struct cursor record)
{
	struct unwind_info info;
	return unwind_info_parse(&record, &info) ? HEADER_SIZE + info.codes.left : 0;
}

bool unwind_info_parent(struct cursor record, struct runtime_function *parent)
{
	struct unwind_info info;
	if (!unwind_info_parse(&record, &info) || !(info.flags & UNWIND_FLAG_CHAINED))
		return false;
	cursor_skip(&record, info.codes.left % (2 * SLOT_SIZE)); // The slots are padded to an even number.
	*parent = runtime_function_parse(&record);
	return !record.overrun;
}

void unwind_info_copy_without_prologue(struct cursor record, uint8_t *out)
{
	struct unwind_info info;
	if (!unwind_info_parse(&(struct cursor){ .pos = record.pos, .left = record.left }, &info))
		return;
	memcpy(out, record.pos, HEADER_SIZE + info.codes.left);
	out[1] = 0; // The prologue's size.
}
