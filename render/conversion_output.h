// The converted file, written in pieces. The first failure sticks, and what follows it is discarded.
#pragma once
#include <zlib.h>

#include "base/buffer.h"

// Start with { .fd = fd }. Append to `pending`.
struct conversion_output {
	int fd;
	int failure; // A negative errno.
	z_stream *gzip;
	struct buffer pending;
};

// Compresses everything with gzip. Call it first.
void conversion_output_compress(struct conversion_output *out);
// Writes what is pending once that is worth a system call. Returns the failure.
int conversion_output_drain(struct conversion_output *out);
// Writes the rest and frees everything. Returns the failure.
MUST_CHECK int conversion_output_finish(struct conversion_output *out);
