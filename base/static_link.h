// `make static` links the same objects as `make`, and adds the notices of the libraries. Code that must differ asks
// here.
#pragma once
#include <stdbool.h>

// What packaging/static-notices prints. NULL in a program that loads its libraries.
extern const char static_link_notices[] __attribute__((weak));

static inline bool link_is_static(void)
{
	return static_link_notices;
}
