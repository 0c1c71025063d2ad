// The directory of a single-file .NET app: where in the program each of its files lies.
#pragma once
#include <stdbool.h>

#include "base/buffer.h"

struct bundle {
	struct buffer manifest;
};

// False if the file is no bundle.
bool bundle_read(int fd, uint64_t file_size, struct bundle *ret);
void bundle_free(struct bundle *bundle);

// Where the text of its runtimeconfig.json lies. False if it has none.
bool bundle_find_runtime_config(const struct bundle *bundle, uint64_t *offset, uint64_t *size);
// Where NAME.dll starts. False if it is not there, or is compressed.
bool bundle_find_assembly(const struct bundle *bundle, const char *name, uint64_t *offset);
