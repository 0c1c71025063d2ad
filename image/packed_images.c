#include "image/packed_images.h"

#include <xxhash.h>

#include "base/file.h"
#include "base/inflate.h"
#include "image/bundle.h"

#define MAX_IMAGES 4096
#define MAX_OF_ONE_SIZE 1024
#define PACKED_HEAD_SIZE 4096
// What every image has of headers. They hold the size and place of each table, and a hash of the IL as a time stamp.
#define HASHED_SIZE 512

static void add_image(int program_fd, const struct bundle_file *file, struct packed_images *images)
{
	uint8_t packed[PACKED_HEAD_SIZE], headers[PE_HEADERS_SIZE];
	size_t size = MIN(file->compressed_size, sizeof(packed));
	if (file_read_at(program_fd, packed, size, file->offset) < 0)
		return;
	size = inflate_start(cursor_over(packed, size), headers, sizeof(headers));
	struct pe_file pe;
	if (size < HASHED_SIZE || !pe_file_open_bytes(cursor_over(headers, size), bundle_unpacked_offset(file), &pe))
		return;
	*ARRAY_PUSH(images->items, images->count, images->capacity) =
		(struct packed_image){ XXH3_64bits(headers, HASHED_SIZE), pe.code };
}

void packed_images_read(int program_fd, struct packed_images *images)
{
	CLEANUP(bundle_free) struct bundle bundle = { 0 };
	if (!bundle_read(program_fd, &bundle))
		return;
	struct bundle_file file;
	for (struct bundle_walk walk = bundle_walk(&bundle); images->count < MAX_IMAGES && bundle_next(&walk, &file);)
		if (file.compressed_size)
			add_image(program_fd, &file, images);
}

void packed_images_free(struct packed_images *images)
{
	free(images->items);
	*images = (struct packed_images){ 0 };
}

bool packed_images_find(const struct packed_images *images, int memory_fd, struct range code, uint64_t *ret)
{
	uint64_t page_size = getpagesize(), size = code.end - code.start;
	size_t found_count = 0, tried_count = 0;
	for (size_t i = 0; i < images->count && tried_count < MAX_OF_ONE_SIZE; i++) {
		const struct packed_image *image = &images->items[i];
		// The section's size in memory differs from that in the file by less than a page.
		uint64_t lead = image->code.range.rva % page_size, expected = lead + image->code.range.size;
		if (size + page_size < expected || size > expected + 2 * page_size)
			continue;
		tried_count++;
		uint8_t headers[HASHED_SIZE];
		if (file_read_at(memory_fd, headers, sizeof(headers), code.start + lead - image->code.range.rva) == 0 &&
		    XXH3_64bits(headers, sizeof(headers)) == image->headers_hash) {
			*ret = image->code.file_offset - lead;
			found_count++;
		}
	}
	return found_count == 1;
}
