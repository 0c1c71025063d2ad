// Event levels, and the runtime provider's keywords, by name. Failures are ERROR_INPUT.
#pragma once
#include <stdint.h>

#include "base/error.h"
#include "nettrace-format/schema.h"

#define KEYWORD_WAIT_HANDLE UINT64_C(0x40000000000)

// Names joined by "+", commas or spaces.
MUST_CHECK int keywords_parse_names(const char *text, uint64_t *ret, struct error *err);
// A name or a number. A number above 5, which a runtime would refuse, means 5.
MUST_CHECK int event_level_parse(const char *text, uint32_t *ret, struct error *err);
