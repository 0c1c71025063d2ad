// A bundle is the host program, then the bundled files, then a manifest. The host holds a marker, and just before it
// the manifest's offset.
#include "image/bundle.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/inflate.h"
#include "base/memory_budget.h"

#define MAX_HOST_SIZE (64 << 20)
#define SCAN_SIZE (256 << 10)
#define MAX_MANIFEST_SIZE (1 << 20)
#define FIRST_VERSION 6	 // The manifest version of .NET 6.
#define SETTINGS_SIZE 40 // The places of two JSON files, and flags.
#define UNPACKED_SHIFT 40

static const uint8_t marker[] = { 0x8b, 0x12, 0x02, 0xb9, 0x6a, 0x61, 0x20, 0x38, 0x72, 0x7b, 0x93,
				  0x02, 0x14, 0xd7, 0xa0, 0x32, 0x13, 0xf5, 0xb9, 0xe6, 0xef, 0xae,
				  0x33, 0x18, 0xee, 0x3b, 0x2d, 0xce, 0x24, 0xb3, 0x6a, 0xae };

// Returns the manifest's offset, or 0 if the file has no marker.
static uint64_t find_manifest(int fd, uint64_t file_size)
{
	const size_t lead = sizeof(uint64_t), overlap = lead + sizeof(marker);
	CLEANUP(freep) uint8_t *bytes = xmalloc(SCAN_SIZE);
	for (uint64_t at = 0; at + overlap <= MIN(file_size, MAX_HOST_SIZE); at += SCAN_SIZE - overlap) {
		size_t size = MIN(SCAN_SIZE, file_size - at);
		if (file_read_at(fd, bytes, size, at) < 0)
			break;
		const uint8_t *found = memmem(bytes + lead, size - lead, marker, sizeof(marker));
		if (found) {
			struct cursor c = cursor_over(found - lead, lead);
			return cursor_u64(&c);
		}
	}
	return 0;
}

bool bundle_read(int fd, struct bundle *ret)
{
	struct stat status;
	uint64_t file_size = fstat(fd, &status) == 0 ? status.st_size : 0;
	uint64_t offset = find_manifest(fd, file_size);
	if (!offset || offset >= file_size)
		return false;
	CLEANUP(buffer_free) struct buffer manifest = { 0 };
	size_t size = MIN(file_size - offset, MAX_MANIFEST_SIZE);
	if (file_read_at(fd, buffer_reserve(&manifest, size), size, offset) < 0)
		return false;
	manifest.size = size;
	ret->manifest = manifest;
	manifest = (struct buffer){ 0 };
	return true;
}

void bundle_free(struct bundle *bundle)
{
	buffer_free(&bundle->manifest);
}

// A string starts with its length: one or two bytes, of seven bits each.
static struct cursor take_text(struct cursor *c)
{
	size_t size = cursor_u8(c);
	if (size & 0x80)
		size = (size & 0x7f) | (size_t)cursor_u8(c) << 7;
	return cursor_split(c, size);
}

// Returns a cursor at the settings, which is empty if the version is unknown.
static struct cursor skip_header(const struct bundle *bundle, uint32_t *file_count)
{
	struct cursor c = cursor_over(bundle->manifest.data, bundle->manifest.size);
	bool is_known = cursor_u32(&c) >= FIRST_VERSION;
	cursor_skip(&c, sizeof(uint32_t)); // The minor version.
	*file_count = cursor_u32(&c);
	take_text(&c); // The bundle's id.
	return is_known ? c : cursor_split(&c, 0);
}

bool bundle_find_deps_file(const struct bundle *bundle, uint64_t *offset, uint64_t *size)
{
	uint32_t count;
	struct cursor c = skip_header(bundle, &count);
	*offset = cursor_u64(&c);
	*size = cursor_u64(&c);
	return !c.overrun && *size;
}

bool bundle_find_runtime_config(const struct bundle *bundle, uint64_t *offset, uint64_t *size)
{
	uint32_t count;
	struct cursor c = skip_header(bundle, &count);
	cursor_skip(&c, 2 * sizeof(uint64_t)); // The place of the deps.json.
	*offset = cursor_u64(&c);
	*size = cursor_u64(&c);
	return !c.overrun && *size;
}

struct bundle_walk bundle_walk(const struct bundle *bundle)
{
	struct bundle_walk walk = { 0 };
	walk.entries = skip_header(bundle, &walk.count);
	cursor_skip(&walk.entries, SETTINGS_SIZE);
	return walk;
}

bool bundle_next(struct bundle_walk *walk, struct bundle_file *ret)
{
	if (walk->index == walk->count)
		return false;
	struct cursor *c = &walk->entries;
	ret->index = walk->index++;
	ret->offset = cursor_u64(c);
	ret->size = cursor_u64(c);
	ret->compressed_size = cursor_u64(c);
	cursor_skip(c, 1); // Kind.
	ret->path = take_text(c);
	return !c->overrun;
}

bool bundle_find_file(const struct bundle *bundle, const char *name, struct bundle_file *ret)
{
	size_t length = strlen(name);
	for (struct bundle_walk walk = bundle_walk(bundle); bundle_next(&walk, ret);)
		if (ret->path.left == length && memcmp(ret->path.pos, name, length) == 0)
			return true;
	return false;
}

int bundle_read_file(int fd, const struct bundle_file *file, uint32_t max_size, struct buffer *out)
{
	buffer_free(out);
	uint64_t size = file->compressed_size ?: file->size;
	CLEANUP(freep) uint8_t *bytes = MAX(size, file->size) <= max_size ? memory_allocate_table(size) : NULL;
	if (!bytes)
		return -EFBIG;
	if (file_read_at(fd, bytes, size, file->offset) < 0)
		return -EBADMSG;
	if (file->compressed_size)
		return inflate_exactly(cursor_over(bytes, size), file->size, out);
	*out = (struct buffer){ .data = TAKE(bytes), .size = size, .capacity = size };
	return 0;
}

// It starts in the middle of its place, because a mapping may begin before it.
uint64_t bundle_unpacked_offset(const struct bundle_file *file)
{
	return (2 * (uint64_t)file->index + 3) << (UNPACKED_SHIFT - 1);
}

bool bundle_offset_is_unpacked(uint64_t offset)
{
	return offset >> UNPACKED_SHIFT;
}

bool bundle_find_unpacked(const struct bundle *bundle, uint64_t offset, struct bundle_file *ret)
{
	for (struct bundle_walk walk = bundle_walk(bundle); bundle_next(&walk, ret);)
		if (bundle_unpacked_offset(ret) >> UNPACKED_SHIFT == offset >> UNPACKED_SHIFT)
			return ret->compressed_size;
	return false;
}
