#include "base/inflate.h"

#include <errno.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/memory_budget.h"

int inflate_exactly(struct cursor packed, uint32_t size, struct buffer *out)
{
	buffer_free(out);
	if (!size || packed.left > UINT32_MAX)
		return -EBADMSG;
	CLEANUP(freep) uint8_t *bytes = memory_allocate_table(size);
	z_stream stream = { .next_in = packed.pos, .avail_in = packed.left, .next_out = bytes, .avail_out = size };
	if (!bytes || inflateInit2(&stream, -MAX_WBITS) != Z_OK)
		return -EFBIG;
	bool is_whole = inflate(&stream, Z_FINISH) == Z_STREAM_END && !stream.avail_out;
	inflateEnd(&stream);
	if (!is_whole)
		return -EBADMSG;
	*out = (struct buffer){ .data = TAKE(bytes), .size = size, .capacity = size };
	return 0;
}

size_t inflate_start(struct cursor packed, uint8_t *out, uint32_t size)
{
	z_stream stream = { .next_in = packed.pos, .avail_in = MIN(packed.left, UINT32_MAX), .avail_out = size };
	stream.next_out = out;
	if (inflateInit2(&stream, -MAX_WBITS) != Z_OK)
		return 0;
	inflate(&stream, Z_SYNC_FLUSH);
	inflateEnd(&stream);
	return size - stream.avail_out;
}
