// Recognises machine code by its bytes.
#pragma once
#include "base/cursor.h"

// A shape is bytes in lower-case hexadecimal, among which "*N" stands for any N bytes: "48 b8 *8 ff e0". Returns its
// size if the code starts with it, and otherwise 0.
size_t code_shape_match(struct cursor code, const char *shape);
