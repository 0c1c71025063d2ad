// The directory of a single-file .NET app: where in the program each of its files lies.
#pragma once
#include <stdbool.h>

#include "base/buffer.h"

struct bundle {
	struct buffer manifest;
};

struct bundle_file {
	uint64_t offset, size;
	uint64_t compressed_size; // 0 if it is stored as it is.
};

// False if the file is no bundle.
bool bundle_read(int fd, uint64_t file_size, struct bundle *ret);
void bundle_free(struct bundle *bundle);

// Where the text of its runtimeconfig.json lies. False if it has none.
bool bundle_find_runtime_config(const struct bundle *bundle, uint64_t *offset, uint64_t *size);
// The same for its deps.json.
bool bundle_find_deps_file(const struct bundle *bundle, uint64_t *offset, uint64_t *size);
// False if it has no file of that name.
bool bundle_find_file(const struct bundle *bundle, const char *name, struct bundle_file *ret);
// Replaces out with the file's bytes, unpacked. -EFBIG if they exceed max_size or the memory, or else -EBADMSG.
MUST_CHECK int bundle_read_file(int fd, const struct bundle_file *file, uint32_t max_size, struct buffer *out);
// Where NAME.dll starts. False if it is not there, or is compressed.
bool bundle_find_assembly(const struct bundle *bundle, const char *name, uint64_t *offset);
