// Derives an unwind rule from an x86-64 UNWIND_INFO record.
#pragma once
#include "image/unwind_info.h"
#include "unwind/managed_unwind.h"

// Where an instruction lies, in bytes from the first instruction of its function.
struct function_position {
	int64_t offset;
	// A direct jump that leaves this range is a tail call.
	int64_t method_begin;
	int64_t method_end;
};

// RULE_NONE if the record is malformed or chained to another.
struct unwind_rule unwind_info_rule(struct cursor record, const struct function_position *position,
				    const struct code_point *point);
