// The names of the codes are those of Microsoft's "ARM64 exception handling".
#include "image/arm64_record.h"

#define FIRST_SAVED 19
#define FP 29
#define LR 30
#define MAX_PACKED_STEPS 24

enum {
	SAVE_R19R20_X = 0x20,
	SAVE_FPLR = 0x40,
	SAVE_FPLR_X = 0x80,
	ALLOC_M = 0xc0,
	SAVE_REGP = 0xc8,
	SAVE_REGP_X = 0xcc,
	SAVE_REG = 0xd0,
	SAVE_REG_X = 0xd4,
	SAVE_LRPAIR = 0xd6,
	SAVE_FREGP = 0xd8,
	SAVE_FREGP_X = 0xda,
	SAVE_FREG = 0xdc,
	SAVE_FREG_X = 0xde,
	ALLOC_Z = 0xdf,
	ALLOC_L = 0xe0,
	SET_FP = 0xe1,
	ADD_FP = 0xe2,
	NOP = 0xe3,
	END = 0xe4,
	END_C = 0xe5,
	SAVE_NEXT = 0xe6,
	PAC_SIGN_LR = 0xfc,
};

bool arm64_record_parse(struct cursor bytes, struct arm64_record *ret)
{
	size_t size = bytes.left;
	uint32_t header = cursor_u32(&bytes);
	uint32_t epilogues = arm64_bits(header, 22, 5), code_words = arm64_bits(header, 27, 5);
	if (!epilogues && !code_words) {
		epilogues = cursor_u16(&bytes);
		code_words = cursor_u16(&bytes) & UINT8_MAX;
	}
	struct arm64_record record = { .length = arm64_bits(header, 0, 18),
				       .ends_in_epilogue = arm64_bits(header, 21, 1),
				       .epilogue_index = epilogues };
	record.scopes = cursor_split(&bytes, record.ends_in_epilogue ? 0 : epilogues * sizeof(uint32_t));
	record.codes = cursor_split(&bytes, code_words * sizeof(uint32_t));
	record.size = size - bytes.left;
	if (bytes.overrun || arm64_bits(header, 18, 2)) // The version.
		return false;
	*ret = record;
	return true;
}

static struct arm64_code save(unsigned first, unsigned second, uint32_t offset, uint32_t pushed)
{
	return (struct arm64_code){ ARM64_SAVE, pushed, offset, first, second };
}

// The codes of two bytes, which are big-endian.
static struct arm64_code decode_long(uint8_t opcode, uint8_t operand)
{
	uint32_t both = opcode << 8 | operand, far = 8 * arm64_bits(both, 0, 6), near = 8 * arm64_bits(both, 0, 5);
	unsigned number = FIRST_SAVED + arm64_bits(both, 6, 4);
	switch (opcode) {
	case ALLOC_M ... SAVE_REGP - 1:
		return (struct arm64_code){ ARM64_ALLOCATE, .pushed = 16 * arm64_bits(both, 0, 11) };
	case SAVE_REGP ... SAVE_REGP_X - 1:
		return save(number, number + 1, far, 0);
	case SAVE_REGP_X ... SAVE_REG - 1:
		return save(number, number + 1, 0, far + 8);
	case SAVE_REG ... SAVE_REG_X - 1:
		return save(number, 0, far, 0);
	case SAVE_REG_X ... SAVE_LRPAIR - 1:
		return save(FIRST_SAVED + arm64_bits(both, 5, 4), 0, 0, near + 8);
	case SAVE_LRPAIR ... SAVE_FREGP - 1:
		return save(FIRST_SAVED + 2 * arm64_bits(both, 6, 3), LR, far, 0);
	case SAVE_FREGP_X ... SAVE_FREG - 1:
		return (struct arm64_code){ .pushed = far + 8 };
	case SAVE_FREG_X:
		return (struct arm64_code){ .pushed = near + 8 };
	default:
		return (struct arm64_code){ 0 };
	}
}

bool arm64_record_next_code(struct cursor *codes, struct arm64_code *ret)
{
	uint8_t opcode = cursor_u8(codes);
	struct arm64_code code = { 0 };
	switch (opcode) {
	case 0 ... SAVE_R19R20_X - 1:
		code = (struct arm64_code){ ARM64_ALLOCATE, .pushed = 16 * opcode };
		break;
	case SAVE_R19R20_X ... SAVE_FPLR - 1:
		code = save(FIRST_SAVED, FIRST_SAVED + 1, 0, 8 * (opcode - SAVE_R19R20_X));
		break;
	case SAVE_FPLR ... SAVE_FPLR_X - 1:
		code = save(FP, LR, 8 * (opcode - SAVE_FPLR), 0);
		break;
	case SAVE_FPLR_X ... ALLOC_M - 1:
		code = save(FP, LR, 0, 8 * (opcode - SAVE_FPLR_X + 1));
		break;
	case ALLOC_M ... ALLOC_Z - 1:
		code = decode_long(opcode, cursor_u8(codes));
		break;
	case ALLOC_L:
		code.operation = ARM64_ALLOCATE;
		code.pushed = 16 * (__builtin_bswap32(cursor_uint(codes, 3)) >> 8);
		break;
	case SET_FP:
	case ADD_FP:
		code = (struct arm64_code){ ARM64_SET_FP, .offset = opcode == ADD_FP ? 8 * cursor_u8(codes) : 0 };
		break;
	case NOP:
	case PAC_SIGN_LR:
		break;
	case END:
		code.operation = ARM64_END;
		break;
	case END_C:
		code.operation = ARM64_END_OF_OWN;
		break;
	case SAVE_NEXT:
		code.operation = ARM64_SAVE_NEXT;
		break;
	default:
		return false;
	}
	*ret = code;
	return !codes->overrun;
}

// The codes of a canonical prologue, in the order in which its instructions run.
struct packed_prologue {
	struct {
		uint16_t code;
		bool is_undone; // By the epilogue.
	} steps[MAX_PACKED_STEPS];
	size_t count;
};

static void add_step(struct packed_prologue *prologue, uint16_t code, bool is_undone)
{
	prologue->steps[prologue->count].code = code;
	prologue->steps[prologue->count++].is_undone = is_undone;
}

// One instruction can subtract no more than this.
static void add_allocation(struct packed_prologue *prologue, uint32_t size)
{
	for (uint32_t part; size; size -= part) {
		part = MIN(size, 4080);
		add_step(prologue, ALLOC_M << 8 | part / 16, true);
	}
}

// Returns the size of the area. The first store makes room for all.
static uint32_t add_saves(struct packed_prologue *prologue, unsigned integers, bool with_lr, unsigned floats,
			  bool homes_arguments)
{
	uint32_t words = integers + with_lr + floats;
	words = words ? ALIGN_UP(words + 8 * homes_arguments, 2) : 0;
	for (unsigned i = 0; i < integers + with_lr; i += 2) {
		unsigned number = i < integers ? i : LR - FIRST_SAVED;
		if (i + 1 < integers) {
			add_step(prologue, i ? SAVE_REGP << 8 | i << 6 | i : SAVE_REGP_X << 8 | (words - 1), true);
		} else if (i < integers && with_lr) {
			add_allocation(prologue, i ? 0 : 8 * words); // This pair has no form that makes room.
			add_step(prologue, SAVE_LRPAIR << 8 | i / 2 << 6 | i, true);
		} else {
			add_step(prologue,
				 i ? SAVE_REG << 8 | number << 6 | i : SAVE_REG_X << 8 | number << 5 | (words - 1),
				 true);
		}
	}
	// Where the floating-point registers go is of no interest.
	for (unsigned i = 0; i < floats; i += 2)
		add_step(prologue, i || integers || with_lr ? NOP : SAVE_FREGP_X << 8 | (words - 1), true);
	for (unsigned i = 0; words && homes_arguments && i < 4; i++)
		add_step(prologue, NOP, false);
	return 8 * words;
}

static bool expand(uint32_t word, struct packed_prologue *prologue)
{
	enum {
		LR_UNSAVED,
		LR_AMONG_SAVED,
		CHAINED_AND_SIGNED,
		CHAINED
	} chain = arm64_bits(word, 21, 2);
	unsigned floats = arm64_bits(word, 13, 3), integers = arm64_bits(word, 16, 4);
	uint32_t frame_size = 16 * arm64_bits(word, 23, 9);
	if (arm64_bits(word, 0, 2) == 3 || integers > FP - FIRST_SAVED)
		return false;
	if (chain == CHAINED_AND_SIGNED)
		add_step(prologue, PAC_SIGN_LR, true);
	uint32_t saved_size =
		add_saves(prologue, integers, chain == LR_AMONG_SAVED, floats + (floats > 0), arm64_bits(word, 20, 1));
	bool is_chained = chain >= CHAINED_AND_SIGNED;
	if (frame_size < saved_size + 16 * is_chained)
		return false;
	uint32_t rest = frame_size - saved_size;
	if (is_chained && rest <= 512) {
		add_step(prologue, SAVE_FPLR_X | (rest / 8 - 1), true);
	} else {
		add_allocation(prologue, rest);
		if (is_chained)
			add_step(prologue, SAVE_FPLR, true);
	}
	if (is_chained)
		add_step(prologue, SET_FP, false);
	return true;
}

static void put_codes(struct buffer *out, const struct packed_prologue *prologue, bool of_epilogue)
{
	for (size_t i = prologue->count; i--;) {
		uint8_t bytes[] = { prologue->steps[i].code >> 8, prologue->steps[i].code };
		if (prologue->steps[i].is_undone || !of_epilogue)
			buffer_put(out, bytes + !bytes[0], sizeof(bytes) - !bytes[0]);
	}
	buffer_put(out, &(uint8_t){ END }, 1);
}

void arm64_record_unpack(uint32_t word, struct buffer *out)
{
	struct packed_prologue prologue = { 0 };
	CLEANUP(buffer_free) struct buffer codes = { 0 };
	uint32_t header[] = { arm64_bits(word, 2, 11), 0 };
	if (expand(word, &prologue)) {
		bool is_fragment = arm64_bits(word, 0, 2) == 2;
		if (is_fragment)
			buffer_put(&codes, &(uint8_t){ END_C }, 1);
		put_codes(&codes, &prologue, false);
		if (!is_fragment) {
			header[0] |= 1 << 21;
			header[1] = codes.size;
			put_codes(&codes, &prologue, true);
		}
		while (codes.size % sizeof(uint32_t))
			buffer_put(&codes, &(uint8_t){ END }, 1);
		header[1] |= codes.size / sizeof(uint32_t) << 16;
	}
	buffer_put(out, header, sizeof(header));
	buffer_put(out, codes.data, codes.size);
}
