// Derives an unwind rule from an ARM64 unwind record.
#pragma once
#include "image/arm64_record.h"
#include "unwind/managed_unwind.h"

// The bytes start with the record. The offset counts from the function's start. `inherits_frame` is as
// arm64_record_inherits_frame says. RULE_NONE if the record is malformed.
struct unwind_rule arm64_record_rule(struct cursor bytes, uint64_t offset, bool inherits_frame,
				     const struct code_point *point);

// Whether on-stack replacement enters the function. The record then lists the frame that it takes over as though its
// first instruction allocated it.
bool arm64_record_inherits_frame(struct cursor bytes, uint32_t first_instruction);
