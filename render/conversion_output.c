#include "render/conversion_output.h"

#include <stdbool.h>

#include "base/file.h"

#define PIECE_SIZE (64 << 10)
#define GZIP_WINDOW_BITS (MAX_WBITS + 16) // The 16 asks for gzip's header.
#define DEFAULT_MEMORY_LEVEL 8

void conversion_output_compress(struct conversion_output *out)
{
	out->gzip = xcalloc(1, sizeof(*out->gzip));
	if (deflateInit2(out->gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, DEFAULT_MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		abort(); // It can only lack memory.
}

// zlib's own files give up on a descriptor that would block, so the writing is ours.
static void write_compressed(struct conversion_output *out, int flush)
{
	uint8_t piece[PIECE_SIZE];
	z_stream *gzip = out->gzip;
	gzip->next_in = out->pending.data;
	gzip->avail_in = out->pending.size;
	do {
		gzip->next_out = piece;
		gzip->avail_out = sizeof(piece);
		deflate(gzip, flush);
		out->failure = file_write_waiting(out->fd, piece, sizeof(piece) - gzip->avail_out);
	} while (!out->failure && !gzip->avail_out);
}

static void write_pending(struct conversion_output *out, bool is_last)
{
	if (!out->failure && out->gzip)
		write_compressed(out, is_last ? Z_FINISH : Z_NO_FLUSH);
	else if (!out->failure)
		out->failure = file_write_waiting(out->fd, out->pending.data, out->pending.size);
	out->pending.size = 0;
}

int conversion_output_drain(struct conversion_output *out)
{
	if (out->pending.size >= PIECE_SIZE)
		write_pending(out, false);
	return out->failure;
}

int conversion_output_finish(struct conversion_output *out)
{
	write_pending(out, true);
	if (out->gzip)
		deflateEnd(out->gzip);
	free(TAKE(out->gzip));
	buffer_free(&out->pending);
	return out->failure;
}
