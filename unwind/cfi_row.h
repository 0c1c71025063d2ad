// One row of call frame information in full: a DWARF expression for the CFA and for every register. It serves the few
// frames for which the compact struct unwind_rule is not enough.
#pragma once
#include <stdbool.h>

#include "unwind/unwind_rule.h"

#define ROW_COLUMNS (REG_COUNT + 1) // The last is the instruction pointer.
#define ROW_MAX_OPERATIONS 128

struct cfi_operation {
	uint8_t code;	 // DW_OP_*. Constants are all DW_OP_constu, and registers DW_OP_bregx.
	uint8_t reg;	 // Of DW_OP_bregx.
	int64_t operand; // For a jump, the index of its target within the expression.
};

struct cfi_expression {
	uint8_t first, count; // Among the row's operations. An empty expression has no result.
	bool is_address;      // The result is where the value lies.
};

struct cfi_row {
	bool is_signal_frame; // The caller was interrupted, and made no call.
	uint8_t return_column;
	uint64_t unchanged; // A bit for each column whose register keeps its value.
	struct cfi_expression cfa, columns[ROW_COLUMNS];
	unsigned operation_count;
	struct cfi_operation operations[ROW_MAX_OPERATIONS];
};

struct frame;

// False if it needs a register or memory that is unknown, or is malformed. cfa is NULL for the CFA's own expression.
bool cfi_row_evaluate(const struct cfi_row *row, struct cfi_expression expression, const struct frame *frame,
		      const uint64_t *cfa, uint64_t *ret);
