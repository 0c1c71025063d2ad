// Unwind rules for precompiled .NET code (ReadyToRun).
#pragma once
#include "image/r2r_image.h"
#include "unwind/managed_unwind.h"

// The offset is in the file that the image was read from. RULE_NONE if it is in no function, as in a thunk.
struct unwind_rule r2r_rule(const struct r2r_image *image, uint64_t offset, const struct code_point *point);
