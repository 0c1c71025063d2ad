// libdw runs the instructions. It takes only whole ELF files, keeps every entry that it has seen, and allocates by the
// register numbers that it meets. So each lookup hands it a tiny file in memory, which holds one row's program.
#include "unwind/cfi_rule.h"

#include <dwarf.h>
#include <xxhash.h>

#include "unwind/arch.h"
#include "unwind/cfi_program.h"

#define MAX_SAVED_OFFSET (1 << 27)
#define MAX_KNOWN_RULES 4096
#define JUMP_SIZE 3
#define SECTION_NAMES "\0.eh_frame"
#define USUAL_IMAGE_SIZE 512

static void set_length(struct buffer *out, size_t start)
{
	uint32_t length = out->size - start - sizeof(length);
	memcpy(out->data + start, &length, sizeof(length));
}

struct one_entry_elf_headers {
	Elf64_Ehdr file;
	Elf64_Shdr null, names, eh_frame;
	char name_bytes[16];
};

// A CIE without augmentation, and an FDE for a function at address 0.
static void put_entry(struct buffer *out, const struct cfi_entry *entry, const struct cfi_program *program)
{
	const uint8_t preamble[] = {
		1, // The version.
		'\0',
		1, // The program never moves on.
		entry->cie.data_alignment_factor & 0x7f,
		entry->cie.return_address_register,
		DW_CFA_val_offset,
		REG_SP,
		0,
	};
	size_t cie_offset = out->size;
	buffer_u64(out, 0); // The length, and the mark of a CIE.
	buffer_put(out, preamble, sizeof(preamble));
	// A register that the entry does not mention keeps its value, as in libgcc. libdw would call most undefined.
	for (unsigned number = 0; number < REG_COUNT; number++)
		if (number != REG_SP)
			buffer_put(out, (const uint8_t[]){ DW_CFA_same_value, number }, 2);
	buffer_put(out, program->instructions.data, program->initial_size);
	set_length(out, cie_offset);

	size_t fde_offset = out->size;
	buffer_u32(out, 0);
	buffer_u32(out, out->size - cie_offset);
	buffer_u64(out, 0);
	buffer_u64(out, entry->size);
	buffer_put(out, program->instructions.data + program->initial_size,
		   program->instructions.size - program->initial_size);
	set_length(out, fde_offset);
	buffer_u32(out, 0);
}

static bool build_one_entry_elf(struct buffer *out, const struct cfi_entry *entry, const struct cfi_program *program)
{
	const Dwarf_CIE *cie = &entry->cie;
	// The factor has to fit one byte of LEB128.
	if (cie->data_alignment_factor < -63 || cie->data_alignment_factor > 63 ||
	    cie->return_address_register >= ROW_COLUMNS)
		return false;
	buffer_reserve(out, USUAL_IMAGE_SIZE);
	buffer_extend(out, sizeof(struct one_entry_elf_headers));
	put_entry(out, entry, program);
	const struct one_entry_elf_headers headers = {
		.file = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
			  .e_type = ET_DYN,
			  .e_machine = ELF_MACHINE,
			  .e_version = EV_CURRENT,
			  .e_ehsize = sizeof(Elf64_Ehdr),
			  .e_shoff = offsetof(struct one_entry_elf_headers, null),
			  .e_shentsize = sizeof(Elf64_Shdr),
			  .e_shnum = 3,
			  .e_shstrndx = 1 },
		.names = { .sh_type = SHT_STRTAB,
			   .sh_offset = offsetof(struct one_entry_elf_headers, name_bytes),
			   .sh_size = sizeof(SECTION_NAMES) },
		.eh_frame = { .sh_name = 1,
			      .sh_type = SHT_PROGBITS,
			      .sh_offset = sizeof(headers),
			      .sh_size = out->size - sizeof(headers) },
		.name_bytes = SECTION_NAMES,
	};
	memcpy(out->data, &headers, sizeof(headers));
	return true;
}

// True if the operation is a general register plus a constant.
static bool read_register_offset(const Dwarf_Op *op, uint8_t *reg, int32_t *offset)
{
	bool extended = op->atom == DW_OP_bregx;
	uint64_t number = extended ? op->number : (uint64_t)op->atom - DW_OP_breg0;
	int64_t value = extended ? op->number2 : op->number;
	*reg = number;
	*offset = value;
	return number < REG_COUNT && value == *offset;
}

// What follows "rsp + 8" in the PLT's expression: ((rip & 15) >= N) << 3, for the word that each stub pushes.
static bool is_plt_expression(const Dwarf_Op *ops, size_t count)
{
	return count == 9 && ops[1].atom == DW_OP_breg16 && ops[1].number == 0 && ops[2].atom == DW_OP_lit15 &&
	       ops[3].atom == DW_OP_and && ops[4].atom >= DW_OP_lit0 && ops[4].atom <= DW_OP_lit15 &&
	       ops[5].atom == DW_OP_ge && ops[6].atom == DW_OP_lit3 && ops[7].atom == DW_OP_shl &&
	       ops[8].atom == DW_OP_plus;
}

static enum rule_kind translate_cfa(Dwarf_Frame *frame, uint64_t vaddr, struct unwind_rule *rule)
{
	Dwarf_Op *ops;
	size_t count;
	if (dwarf_frame_cfa(frame, &ops, &count) != 0 || !count)
		return RULE_NONE;
	if (!read_register_offset(ops, &rule->cfa_register, &rule->cfa_offset))
		return RULE_GENERAL;
	if (count == 1)
		return RULE_OFFSET;
	if (is_plt_expression(ops, count)) {
		bool pushed = (int)(vaddr & 15) >= ops[4].atom - DW_OP_lit0;
		return __builtin_add_overflow(rule->cfa_offset, pushed * 8, &rule->cfa_offset) ? RULE_NONE
											       : RULE_OFFSET;
	}
	if (ops[1].atom != DW_OP_deref)
		return RULE_GENERAL;
	if (count == 3 && ops[2].atom == DW_OP_plus_uconst && ops[2].number <= INT16_MAX) {
		rule->cfa_addend = ops[2].number;
		return RULE_DEREF;
	}
	return count == 2 ? RULE_DEREF : RULE_GENERAL;
}

static struct saved_register saved_at(enum saved_where where, int64_t offset)
{
	if (offset < -MAX_SAVED_OFFSET || offset >= MAX_SAVED_OFFSET)
		return (struct saved_register){ .where = SAVED_UNKNOWN };
	return (struct saved_register){ .where = where, .offset = offset };
}

static struct saved_register translate_register(Dwarf_Frame *frame, int number, bool *is_undefined)
{
	Dwarf_Op storage[3], *ops;
	size_t count;
	*is_undefined = false;
	if (dwarf_frame_register(frame, number, storage, &ops, &count) != 0)
		return saved_at(SAVED_UNKNOWN, 0);
	if (!count) {
		*is_undefined = ops != NULL;
		return saved_at(ops ? SAVED_UNKNOWN : SAVED_SAME, 0);
	}
	// Every address starts with the CFA, whether or not the rest makes use of it.
	if (ops[0].atom != DW_OP_call_frame_cfa || count > 2)
		return saved_at(SAVED_UNKNOWN, 0);
	if (count == 1 || ops[1].atom == DW_OP_plus_uconst)
		return saved_at(SAVED_AT_CFA, count == 1 ? 0 : ops[1].number);
	uint8_t reg;
	int32_t offset;
	if (read_register_offset(&ops[1], &reg, &offset) && reg == REG_FP)
		return saved_at(SAVED_AT_FP, offset);
	return saved_at(SAVED_UNKNOWN, 0);
}

// longjmp and its like restore the stack pointer from somewhere else.
static bool stack_pointer_is_cfa(Dwarf_Frame *frame)
{
	Dwarf_Op storage[3], *ops;
	size_t count;
	return dwarf_frame_register(frame, REG_SP, storage, &ops, &count) == 0 &&
	       (!count || (count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_stack_value));
}

// glibc and the like describe the kernel's signal frame word by word, starting with the saved stack pointer.
static bool is_kernels_signal_frame(const struct unwind_rule *rule)
{
	return rule->kind == RULE_DEREF && rule->cfa_register == REG_SP && rule->cfa_offset == SIGNAL_SP_OFFSET;
}

static struct unwind_rule translate(const struct cfi_entry *entry, Dwarf_Frame *frame, uint64_t vaddr)
{
	struct unwind_rule rule = { 0 };
	bool is_undefined;
	rule.return_address = translate_register(frame, entry->cie.return_address_register, &is_undefined);
	if (is_undefined)
		return (struct unwind_rule){ .kind = RULE_OUTERMOST };
	rule.kind = translate_cfa(frame, vaddr, &rule);
	if (rule.kind == RULE_NONE)
		return (struct unwind_rule){ .kind = RULE_NONE };
	if (entry->is_signal_frame)
		return (struct unwind_rule){ .kind = is_kernels_signal_frame(&rule) ? RULE_SIGNAL : RULE_GENERAL };
	bool is_general = rule.kind == RULE_GENERAL || rule.return_address.where == SAVED_UNKNOWN ||
			  entry->cie.return_address_register != REG_RA || !stack_pointer_is_cfa(frame);
	rule.fp = translate_register(frame, REG_FP, &is_undefined);
	is_general |= rule.fp.where == SAVED_UNKNOWN && !is_undefined;
	rule.base = translate_register(frame, REG_BASE, &is_undefined);
	is_general |= rule.base.where == SAVED_UNKNOWN && !is_undefined;
	return is_general ? (struct unwind_rule){ .kind = RULE_GENERAL } : rule;
}

// libdw's result for one address. The frame's expressions live as long as the rest.
struct decoded_row {
	struct buffer image;
	Elf *elf;
	Dwarf_CFI *cfi;
	Dwarf_Frame *frame;
};

static bool decode_row(struct decoded_row *decoded, const struct cfi_entry *entry, const struct cfi_program *program)
{
	if (!build_one_entry_elf(&decoded->image, entry, program))
		return false;
	elf_version(EV_CURRENT);
	decoded->elf = elf_memory((char *)decoded->image.data, decoded->image.size);
	decoded->cfi = decoded->elf ? dwarf_getcfi_elf(decoded->elf) : NULL;
	return decoded->cfi && dwarf_cfi_addrframe(decoded->cfi, 0, &decoded->frame) == 0;
}

static void decoded_row_free(struct decoded_row *decoded)
{
	free(decoded->frame);
	dwarf_cfi_end(decoded->cfi);
	elf_end(decoded->elf);
	buffer_free(&decoded->image);
}

static uint64_t key_of(const struct cfi_entry *entry, const struct cfi_program *program)
{
	uint64_t seed = hash_pair(hash_pair(entry->cie.data_alignment_factor, entry->cie.return_address_register),
				  program->initial_size * 2 + entry->is_signal_frame);
	return XXH3_64bits_withSeed(program->instructions.data, program->instructions.size, seed);
}

struct unwind_rule cfi_rule_at(const struct cfi_entry *entry, uint64_t vaddr, struct map *known, uint64_t *end_vaddr)
{
	*end_vaddr = vaddr + 1;
	// Where arm64's vDSO has an entry for its trampoline, that describes only a frame record.
	if (HAS_LINK_REGISTER && entry->is_signal_frame)
		return (struct unwind_rule){ .kind = RULE_SIGNAL };
	CLEANUP(cfi_program_free) struct cfi_program program = { 0 };
	if (!cfi_program_read(&program, entry, vaddr))
		return (struct unwind_rule){ .kind = RULE_NONE };
	uint64_t key = key_of(entry, &program);
	const struct unwind_rule *earlier = known ? map_get(known, key) : NULL;
	if (earlier) {
		*end_vaddr = program.end_vaddr;
		return *earlier;
	}
	CLEANUP(decoded_row_free) struct decoded_row decoded = { 0 };
	if (!decode_row(&decoded, entry, &program))
		return (struct unwind_rule){ .kind = RULE_NONE };
	struct unwind_rule rule = translate(entry, decoded.frame, vaddr);
	// The rule holds for the whole row, unless it was worked out from the address.
	Dwarf_Op *ops;
	size_t count;
	if (dwarf_frame_cfa(decoded.frame, &ops, &count) == 0 && !is_plt_expression(ops, count)) {
		*end_vaddr = program.end_vaddr;
		if (known && known->count < MAX_KNOWN_RULES)
			map_put(known, key, xmemdup(&rule, sizeof(rule)));
	}
	return rule;
}

static struct cfi_operation register_operation(uint64_t number, int64_t offset)
{
	return (struct cfi_operation){ DW_OP_bregx, MIN(number, UINT8_MAX), offset };
}

static struct cfi_operation translate_operation(const Dwarf_Op *ops, size_t count, const Dwarf_Op *op)
{
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		return (struct cfi_operation){ DW_OP_constu, .operand = op->atom - DW_OP_lit0 };
	if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		return (struct cfi_operation){ DW_OP_constu, .operand = op->number };
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return register_operation(op->atom - DW_OP_breg0, op->number);
	if (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31)
		return register_operation(op->atom - DW_OP_reg0, 0);
	if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
		return register_operation(op->number, op->atom == DW_OP_bregx ? op->number2 : 0);
	if (op->atom != DW_OP_skip && op->atom != DW_OP_bra)
		return (struct cfi_operation){ op->atom, .operand = op->number };
	// The CFA that libdw puts first has the offset -1.
	int64_t target = op->offset + JUMP_SIZE + (int16_t)op->number;
	size_t index = 0;
	while (index < count && (int64_t)ops[index].offset < target)
		index++;
	return (struct cfi_operation){ op->atom, .operand = index };
}

// One that does not fit the row is left empty.
static struct cfi_expression add_expression(struct cfi_row *row, const Dwarf_Op *ops, size_t count)
{
	if (!count || count > ROW_MAX_OPERATIONS - row->operation_count)
		return (struct cfi_expression){ 0 };
	uint8_t last = ops[count - 1].atom;
	bool is_register = last == DW_OP_regx || (last >= DW_OP_reg0 && last <= DW_OP_reg31);
	count -= last == DW_OP_stack_value;
	struct cfi_expression expression = { row->operation_count, count, !is_register && last != DW_OP_stack_value };
	for (size_t i = 0; i < count; i++)
		row->operations[row->operation_count++] = translate_operation(ops, count, &ops[i]);
	return expression;
}

bool cfi_row_at(const struct cfi_entry *entry, uint64_t vaddr, struct cfi_row *ret)
{
	CLEANUP(cfi_program_free) struct cfi_program program = { 0 };
	CLEANUP(decoded_row_free) struct decoded_row decoded = { 0 };
	Dwarf_Op storage[3], *ops;
	size_t count;
	if (!cfi_program_read(&program, entry, vaddr) || !decode_row(&decoded, entry, &program) ||
	    dwarf_frame_cfa(decoded.frame, &ops, &count) != 0)
		return false;
	*ret = (struct cfi_row){ .is_signal_frame = entry->is_signal_frame,
				 .return_column = entry->cie.return_address_register };
	ret->cfa = add_expression(ret, ops, count);
	for (unsigned i = ROW_COLUMNS; i--;) {
		if (i == REG_SP && stack_pointer_is_cfa(decoded.frame)) {
			const Dwarf_Op cfa[] = { { .atom = DW_OP_call_frame_cfa }, { .atom = DW_OP_stack_value } };
			ret->columns[i] = add_expression(ret, cfa, ARRAY_SIZE(cfa));
		} else if (dwarf_frame_register(decoded.frame, i, storage, &ops, &count) == 0) {
			ret->columns[i] = add_expression(ret, ops, count);
			ret->unchanged |= (uint64_t)(!count && !ops) << i;
		}
	}
	return true;
}
