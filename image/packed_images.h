// The precompiled code of a compressed single-file app. The runtime unpacks each image into anonymous memory, where
// only its headers tell which one it is.
#pragma once
#include "base/ranges.h"
#include "image/pe_file.h"

struct packed_image {
	uint64_t headers_hash;
	struct pe_section code; // At the made-up offset that bundle.h gives a compressed file.
};

// A zeroed struct is an empty list.
struct packed_images {
	struct packed_image *items;
	size_t count, capacity;
};

// Lists the program's compressed images. It unpacks only their headers.
void packed_images_read(int program_fd, struct packed_images *images);
void packed_images_free(struct packed_images *images);

// Whether the range of a process's memory is the code of one of them. If so, *ret is the offset of its start.
bool packed_images_find(const struct packed_images *images, int memory_fd, struct range code, uint64_t *ret);
