// An app's .deps.json, which says of each assembly whether a project or a package gave it.
#pragma once
#include "base/cursor.h"
#include "base/macros.h"
#include "events/app_code.h"

#define DEPS_FILE_MAX_SIZE (4 << 20)

// Adds to the lists of projects and packages. -EBADMSG if the text is no such file; -EFBIG if it is too large for the
// limit above, or for the memory.
MUST_CHECK int deps_file_parse(struct cursor text, struct app_code *code);
