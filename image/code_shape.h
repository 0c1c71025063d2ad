// Recognises machine code by its bytes.
#pragma once
#include "base/cursor.h"

// A shape is bytes in lower-case hexadecimal, among which "*N" stands for any N bytes: "48 b8 *8 ff e0". Eight digits
// are an arm64 instruction, in which "?" is any digit: "58?????b d61f0160". Returns the shape's size if the code starts
// with it, and otherwise 0.
size_t code_shape_match(struct cursor code, const char *shape);
