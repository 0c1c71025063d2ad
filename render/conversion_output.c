#include "render/conversion_output.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"

#define PIECE_SIZE (64 << 10)

void conversion_output_compress(struct conversion_output *out)
{
	int fd = fcntl(out->fd, F_DUPFD_CLOEXEC, 0); // zlib closes it.
	out->gzip = fd < 0 ? NULL : gzdopen(fd, "wb");
	if (!out->gzip) {
		out->failure = -errno;
		closep(&fd);
	}
}

static int zlib_failure(void)
{
	return errno ? -errno : -EIO;
}

static void write_pending(struct conversion_output *out)
{
	size_t size = out->pending.size;
	out->pending.size = 0;
	if (out->failure || !size)
		return;
	if (!out->gzip)
		out->failure = file_write_all(out->fd, out->pending.data, size);
	else if (gzfwrite(out->pending.data, 1, size, out->gzip) != size)
		out->failure = zlib_failure();
}

int conversion_output_drain(struct conversion_output *out)
{
	if (out->pending.size >= PIECE_SIZE)
		write_pending(out);
	return out->failure;
}

int conversion_output_finish(struct conversion_output *out)
{
	write_pending(out);
	if (out->gzip && gzclose(TAKE(out->gzip)) != Z_OK && !out->failure)
		out->failure = zlib_failure();
	buffer_free(&out->pending);
	return out->failure;
}
