// The directory of a single-file .NET app: where in the program each of its files lies.
#pragma once
#include <stdbool.h>

#include "base/buffer.h"
#include "base/cursor.h"

struct bundle {
	struct buffer manifest;
};

struct bundle_file {
	uint64_t offset, size;
	uint64_t compressed_size; // 0 if it is stored as it is.
	uint32_t index;
	struct cursor path;
};

struct bundle_walk {
	struct cursor entries;
	uint32_t index, count;
};

// False if the file is no bundle.
bool bundle_read(int fd, struct bundle *ret);
void bundle_free(struct bundle *bundle);

// Where the text of its runtimeconfig.json lies. False if it has none.
bool bundle_find_runtime_config(const struct bundle *bundle, uint64_t *offset, uint64_t *size);
// The same for its deps.json.
bool bundle_find_deps_file(const struct bundle *bundle, uint64_t *offset, uint64_t *size);
// Goes through its files, in order. bundle_next is false at the end.
struct bundle_walk bundle_walk(const struct bundle *bundle);
bool bundle_next(struct bundle_walk *walk, struct bundle_file *ret);
// False if it has no file of that name.
bool bundle_find_file(const struct bundle *bundle, const char *name, struct bundle_file *ret);
// Replaces out with the file's bytes, unpacked. -EFBIG if they exceed max_size or the memory, or else -EBADMSG.
MUST_CHECK int bundle_read_file(int fd, const struct bundle_file *file, uint32_t max_size, struct buffer *out);

// Code is known by its offset in a file, and the bytes of a compressed file have none. So each gets a made-up place,
// far beyond the end of any program.
uint64_t bundle_unpacked_offset(const struct bundle_file *file);
bool bundle_offset_is_unpacked(uint64_t offset);
// The compressed file whose made-up place holds the offset.
bool bundle_find_unpacked(const struct bundle *bundle, uint64_t offset, struct bundle_file *ret);
