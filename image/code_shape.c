#include "image/code_shape.h"

#include <stdlib.h>
#include <string.h>

static unsigned digit_value(char digit)
{
	return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

size_t code_shape_match(struct cursor code, const char *shape)
{
	size_t size = code.left;
	for (; *shape && !code.overrun; shape += *shape == ' ') {
		if (*shape == '*')
			cursor_skip(&code, strtoul(shape + 1, NULL, 10));
		else if (cursor_u8(&code) != (digit_value(shape[0]) << 4 | digit_value(shape[1])))
			return 0;
		shape = strchrnul(shape, ' ');
	}
	return code.overrun ? 0 : size - code.left;
}
