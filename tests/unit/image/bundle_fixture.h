// Lays out a compressed single-file app by hand.
#pragma once
#include <sys/mman.h>
#include <zlib.h>

#include "base/alloc.h"
#include "base/cursor.h"
#include "base/file.h"

struct bundled_bytes {
	const char *name; // Shorter than 128 bytes.
	struct cursor bytes;
};

static inline void bundle_fixture_put(struct buffer *app, const struct bundled_bytes *files, size_t count)
{
	static const uint8_t marker[] = { 0x8b, 0x12, 0x02, 0xb9, 0x6a, 0x61, 0x20, 0x38, 0x72, 0x7b, 0x93,
					  0x02, 0x14, 0xd7, 0xa0, 0x32, 0x13, 0xf5, 0xb9, 0xe6, 0xef, 0xae,
					  0x33, 0x18, 0xee, 0x3b, 0x2d, 0xce, 0x24, 0xb3, 0x6a, 0xae };
	const uint8_t head[13 + 40] = { 6, [8] = count }; // Version 6.0, an empty id, and the settings.
	CLEANUP(buffer_free) struct buffer manifest = { 0 };
	buffer_put(&manifest, head, sizeof(head));
	buffer_u64(app, 0); // The manifest's offset.
	buffer_put(app, marker, sizeof(marker));
	for (const struct bundled_bytes *file = files; file < files + count; file++) {
		uLongf size = compressBound(file->bytes.left);
		CLEANUP(freep) uint8_t *wrapped = xmalloc(size);
		if (compress2(wrapped, &size, file->bytes.pos, file->bytes.left, Z_BEST_SPEED) != Z_OK)
			abort();
		size -= 2 + 4; // Without zlib's header and checksum.
		buffer_put(&manifest, (uint64_t[]){ app->size, file->bytes.left, size }, 3 * sizeof(uint64_t));
		buffer_printf(&manifest, "\1%c%s", (int)strlen(file->name), file->name);
		buffer_put(app, wrapped + 2, size);
	}
	memcpy(app->data, &(uint64_t){ app->size }, sizeof(uint64_t));
	buffer_put(app, manifest.data, manifest.size);
}

// Returns a file in memory.
static inline int bundle_fixture_create(const struct bundled_bytes *files, size_t count)
{
	CLEANUP(buffer_free) struct buffer app = { 0 };
	bundle_fixture_put(&app, files, count);
	int fd = memfd_create("app", MFD_CLOEXEC);
	if (file_write_all(fd, app.data, app.size) < 0)
		abort();
	return fd;
}
