#include "image/code_shape.h"

#include <stdlib.h>
#include <string.h>

#define INSTRUCTION_DIGITS 8

static unsigned digit_value(char digit)
{
	return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

static bool is_instruction(uint32_t word, const char *digits)
{
	for (unsigned i = 0; i < INSTRUCTION_DIGITS; i++, word <<= 4)
		if (digits[i] != '?' && digit_value(digits[i]) != word >> 28)
			return false;
	return true;
}

size_t code_shape_match(struct cursor code, const char *shape)
{
	size_t size = code.left;
	for (; *shape && !code.overrun; shape += *shape == ' ') {
		if (*shape == '*')
			cursor_skip(&code, strtoul(shape + 1, NULL, 10));
		else if (shape[2] > ' ' ? !is_instruction(cursor_u32(&code), shape)
					: cursor_u8(&code) != (digit_value(shape[0]) << 4 | digit_value(shape[1])))
			return 0;
		shape = strchrnul(shape, ' ');
	}
	return code.overrun ? 0 : size - code.left;
}
