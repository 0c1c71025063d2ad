// A small trace from the real runtime. tests/fixtures/shapes.cs is the program that it shows.
#pragma once
#include <fcntl.h>

#include "base/file.h"
#include "tests/unit/unit.h"

static inline struct buffer read_shapes(void)
{
	struct buffer file = { 0 };
	assert_int_equal(file_read_all(AT_FDCWD, "tests/fixtures/shapes.nettrace", 1 << 20, &file), 0);
	return file;
}
