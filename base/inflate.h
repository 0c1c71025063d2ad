// Unpacks a bare DEFLATE stream whose size is known, as .NET stores embedded PDBs and the files of a single-file app.
#pragma once
#include "base/buffer.h"
#include "base/cursor.h"

// Replaces out. Bound the size first. -EFBIG if the memory budget lacks room, -EBADMSG unless the stream has that size.
MUST_CHECK int inflate_exactly(struct cursor packed, uint32_t size, struct buffer *out);
// Unpacks as much of the start of a stream as there is, and as fits. Returns the size of that.
size_t inflate_start(struct cursor packed, uint8_t *out, uint32_t size);
