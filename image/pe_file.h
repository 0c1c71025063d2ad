// A PE image on disk: a file of its own, or one of the assemblies in a single-file app.
#pragma once
#include "base/buffer.h"
#include "base/cursor.h"

#define PE_MAX_SECTIONS 16
#define PE_HEADERS_SIZE 2048 // As much as is read of them.

// Where something lies in the loaded image.
struct pe_range {
	uint32_t rva;
	uint32_t size;
};

struct pe_section {
	struct pe_range range;
	uint64_t file_offset;
};

struct pe_layout {
	size_t section_count;
	struct pe_section sections[PE_MAX_SECTIONS];
};

struct pe_file {
	int fd;		      // Borrowed. -1 if the image is in memory.
	const uint8_t *bytes; // Or else the image, which is borrowed too.
	uint64_t image_offset, file_size;
	uint16_t machine;
	struct pe_range exports;
	struct pe_range debug;
	struct pe_range cli_header;
	struct pe_layout layout;
	struct pe_section code; // Its last executable section.
};

static inline struct pe_range pe_range_parse(struct cursor *c)
{
	struct pe_range range;
	range.rva = cursor_u32(c);
	range.size = cursor_u32(c);
	return range;
}

static inline struct cursor pe_bytes(const struct buffer *bytes)
{
	return cursor_over(bytes->data, bytes->size);
}

// Finds the 64-bit image whose code is mapped from mapping_offset. False if there is none.
bool pe_file_find(int fd, uint64_t mapping_offset, struct pe_file *ret);
// Opens the image that starts at image_offset. It may be a 32-bit one, as most assemblies without machine code are.
// False if there is none.
bool pe_file_open(int fd, uint64_t image_offset, struct pe_file *ret);
// The same for an image in memory, whose offsets count from image_offset.
bool pe_file_open_bytes(struct cursor image, uint64_t image_offset, struct pe_file *ret);
// Replaces out with the bytes of a range. False if it leaves its section, is huge, or cannot be read.
bool pe_file_read(const struct pe_file *pe, struct pe_range range, struct buffer *out);

const struct pe_section *pe_section_of(const struct pe_layout *layout, uint32_t rva);
bool pe_rva_of_offset(const struct pe_layout *layout, uint64_t file_offset, uint32_t *ret);
