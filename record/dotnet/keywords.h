// Event levels, and the runtime provider's keywords, by name. Failures are ERROR_INPUT.
#pragma once
#include <stdint.h>

#include "base/error.h"

enum event_level {
	EVENT_LEVEL_ALL = 0,
	EVENT_LEVEL_CRITICAL = 1,
	EVENT_LEVEL_ERROR = 2,
	EVENT_LEVEL_WARNING = 3,
	EVENT_LEVEL_INFORMATIONAL = 4,
	EVENT_LEVEL_VERBOSE = 5,
};

#define KEYWORD_WAIT_HANDLE UINT64_C(0x40000000000)

// Names joined by "+", commas or spaces.
MUST_CHECK int keywords_parse_names(const char *text, uint64_t *ret, struct error *err);
// A name or a number. A number above 5, which a runtime would refuse, means 5.
MUST_CHECK int event_level_parse(const char *text, uint32_t *ret, struct error *err);
