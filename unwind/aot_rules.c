// The runtime's signal handler makes a thread that has faulted go on in RhpThrowHwEx, with the address of the fault in
// rsi and nothing pushed. The table describes that function as if it had been called, so its "return address" would be
// whatever word the faulting method had on top of its stack.
#include "unwind/aot_rules.h"

#include <dwarf.h>

#include "image/native_aot.h"
#include "unwind/cfi_rule.h"
#include "unwind/x64_frame.h"

#define MAX_SEARCHED_SIZE (8 << 20)

enum {
	DWARF_RAX = 0,
	DWARF_RSI = 4,
	// Where the handler's pushes put the faulting method's registers, from the table's CFA.
	SAVED_BASE_AT = -56,
	SAVED_FP_AT = -72,
	SAVED_SP_AT = -80,
	SAVED_IP_AT = -88,
};

// mov rax, rsp; and rsp, -16; xor rdx, rdx; push r15, r14, r13, r12, rdx, rbx, rdx, rbp, rax, rsi
static const char handler_prologue[] =
	"\x48\x89\xe0\x48\x83\xe4\xf0\x48\x31\xd2\x41\x57\x41\x56\x41\x55\x41\x54\x52\x53\x52\x55\x50\x56";

struct aot_rules aot_rules_read(const struct elf_file *file, const struct cfi_table *table)
{
	const Elf64_Shdr *methods = native_aot_methods_section(file), *text = elf_file_section_named(file, ".text");
	if (ELF_MACHINE != EM_X86_64 || !methods || !text)
		return (struct aot_rules){ 0 };
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	struct cursor code = elf_file_read(file, text->sh_offset, MIN(text->sh_size, MAX_SEARCHED_SIZE), &bytes);
	const uint8_t *found =
		code.left ? memmem(code.pos, code.left, handler_prologue, strlen(handler_prologue)) : NULL;
	struct cfi_entry handler;
	uint64_t vaddr = found ? text->sh_addr + (found - code.pos) : 0;
	if (!found || !cfi_table_find(table, vaddr, &handler) || handler.start != vaddr)
		handler.size = 0;
	return (struct aot_rules){ methods->sh_offset, methods->sh_size, vaddr, handler.size };
}

struct unwind_rule aot_epilogue_rule(uint32_t offset, uint32_t size, const struct code_point *point)
{
	struct function_position position = { .offset = offset, .method_end = size };
	struct x64_frame frame;
	return x64_epilogue_run(cursor_over(point->code, point->code_size), &position, &frame)
		       ? x64_frame_rule(&frame)
		       : (struct unwind_rule){ .kind = RULE_NONE };
}

static struct cfi_expression add_expression(struct cfi_row *row, uint8_t reg, int64_t offset, bool is_address)
{
	row->operations[row->operation_count] = (struct cfi_operation){ DW_OP_bregx, reg, offset };
	return (struct cfi_expression){ row->operation_count++, 1, is_address };
}

void aot_fault_handler_row(const struct cfi_entry *entry, uint64_t vaddr, struct cfi_row *ret)
{
	*ret = (struct cfi_row){ .is_signal_frame = true, .return_column = REG_RA };
	ret->cfa = add_expression(ret, REG_SP, 0, false);
	if (vaddr - entry->start < strlen(handler_prologue)) {
		ret->unchanged = UINT64_C(1) << REG_BASE | UINT64_C(1) << REG_FP;
		ret->columns[REG_SP] = add_expression(ret, vaddr == entry->start ? REG_SP : DWARF_RAX, 0, false);
		ret->columns[REG_RA] = add_expression(ret, DWARF_RSI, 0, false);
		return;
	}
	uint64_t row_end;
	int64_t cfa = cfi_rule_at(entry, vaddr, NULL, &row_end).cfa_offset;
	ret->columns[REG_BASE] = add_expression(ret, REG_SP, cfa + SAVED_BASE_AT, true);
	ret->columns[REG_FP] = add_expression(ret, REG_SP, cfa + SAVED_FP_AT, true);
	ret->columns[REG_SP] = add_expression(ret, REG_SP, cfa + SAVED_SP_AT, true);
	ret->columns[REG_RA] = add_expression(ret, REG_SP, cfa + SAVED_IP_AT, true);
}
