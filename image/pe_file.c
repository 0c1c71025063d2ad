#include "image/pe_file.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/memory_budget.h"

#define DOS_MAGIC 0x5a4d
#define DOS_PE_OFFSET_AT 0x3c
#define PE_MAGIC 0x4550
#define OPTIONAL_MAGIC_64 0x20b
#define OPTIONAL_MAGIC_32 0x10b
#define DIRECTORIES_AT_64 112
#define DIRECTORIES_AT_32 96
#define DIRECTORY_SIZE 8
#define DIRECTORY_EXPORTS 0
#define DIRECTORY_DEBUG 6
#define DIRECTORY_CLI 14
#define SECTION_HEADER_SIZE 40
#define SECTION_EXECUTABLE 0x20000000
#define MAX_READ_SIZE (64 << 20)

#define BUNDLE_ALIGNMENT 16 // The bundler aligns assemblies to 64 bytes or a page, older ones to this.
#define BUNDLE_SCAN_SIZE (64 << 10)
#define BUNDLE_MAX_DISTANCE (128 << 20)

static bool read_at(const struct pe_file *pe, void *out, size_t size, uint64_t offset)
{
	if (!pe->bytes)
		return file_read_at(pe->fd, out, size, offset) == 0;
	struct cursor c =
		cursor_at(cursor_over(pe->bytes, pe->file_size - pe->image_offset), offset - pe->image_offset);
	const uint8_t *bytes = cursor_take(&c, size, 1);
	if (bytes)
		memcpy(out, bytes, size);
	return bytes;
}

static uint64_t section_end(const struct pe_section *section)
{
	return section->file_offset + section->range.size;
}

static bool parse_sections(struct cursor c, struct pe_file *pe)
{
	struct pe_layout *layout = &pe->layout;
	pe->code = (struct pe_section){ 0 };
	for (size_t i = 0; i < layout->section_count; i++) {
		struct cursor header = cursor_split(&c, SECTION_HEADER_SIZE);
		struct pe_section *section = &layout->sections[i];
		cursor_skip(&header, 12); // Name, size in memory.
		section->range = pe_range_parse(&header);
		section->file_offset = pe->image_offset + cursor_u32(&header);
		cursor_skip(&header, 12); // Relocations, line numbers.
		if (section->range.size > UINT32_MAX - section->range.rva)
			return false;
		if (cursor_u32(&header) & SECTION_EXECUTABLE && section_end(section) > section_end(&pe->code))
			pe->code = *section;
	}
	return !c.overrun;
}

// Whether an image starts at image_offset, with code that reaches past mapping_offset.
static bool read_headers(struct pe_file *pe, uint64_t image_offset, uint64_t mapping_offset)
{
	uint8_t bytes[PE_HEADERS_SIZE];
	size_t size = MIN(sizeof(bytes), pe->file_size - image_offset);
	pe->image_offset = image_offset;
	if (!read_at(pe, bytes, size, image_offset))
		return false;
	struct cursor image = cursor_over(bytes, size);
	struct cursor c = image;
	if (cursor_u16(&c) != DOS_MAGIC)
		return false;
	c = cursor_at(image, DOS_PE_OFFSET_AT);
	c = cursor_at(image, cursor_u32(&c));
	uint32_t magic = cursor_u32(&c);
	pe->machine = cursor_u16(&c);
	pe->layout.section_count = cursor_u16(&c);
	cursor_skip(&c, 12); // Time, symbols.
	uint16_t optional_size = cursor_u16(&c);
	cursor_skip(&c, 2); // Flags.
	struct cursor optional = cursor_split(&c, optional_size);
	struct cursor directories = optional;
	uint16_t kind = cursor_u16(&optional);
	cursor_skip(&directories, kind == OPTIONAL_MAGIC_64 ? DIRECTORIES_AT_64 : DIRECTORIES_AT_32);
	struct cursor exports = cursor_at(directories, DIRECTORY_EXPORTS * DIRECTORY_SIZE);
	struct cursor debug = cursor_at(directories, DIRECTORY_DEBUG * DIRECTORY_SIZE);
	struct cursor cli = cursor_at(directories, DIRECTORY_CLI * DIRECTORY_SIZE);
	pe->exports = pe_range_parse(&exports);
	pe->debug = pe_range_parse(&debug);
	pe->cli_header = pe_range_parse(&cli);
	return magic == PE_MAGIC && (kind == OPTIONAL_MAGIC_64 || (kind == OPTIONAL_MAGIC_32 && !mapping_offset)) &&
	       !cli.overrun && pe->layout.section_count <= PE_MAX_SECTIONS && parse_sections(c, pe) &&
	       section_end(&pe->code) > mapping_offset;
}

// A mapping starts on the page of the code's first byte, so its image begins below the end of that page.
static bool find_in_bundle(struct pe_file *pe, uint64_t mapping_offset)
{
	static const uint8_t dos_header_start[] = { 'M', 'Z', 0x90, 0, 3, 0, 0, 0 };
	CLEANUP(freep) uint8_t *bytes = xmalloc(BUNDLE_SCAN_SIZE);
	uint64_t top = MIN(mapping_offset + getpagesize(), pe->file_size);
	top -= top % BUNDLE_ALIGNMENT;
	for (uint64_t low = top; low && top - low < BUNDLE_MAX_DISTANCE;) {
		size_t size = MIN(low, BUNDLE_SCAN_SIZE);
		low -= size;
		if (file_read_at(pe->fd, bytes, size, low) < 0)
			return false;
		while (size) {
			size -= BUNDLE_ALIGNMENT;
			if (memcmp(bytes + size, dos_header_start, sizeof(dos_header_start)) == 0 &&
			    read_headers(pe, low + size, mapping_offset))
				return true;
		}
	}
	return false;
}

bool pe_file_find(int fd, uint64_t mapping_offset, struct pe_file *ret)
{
	struct stat status;
	if (fstat(fd, &status) < 0 || mapping_offset >= (uint64_t)status.st_size)
		return false;
	*ret = (struct pe_file){ .fd = fd, .file_size = status.st_size };
	return read_headers(ret, 0, mapping_offset) || find_in_bundle(ret, mapping_offset);
}

bool pe_file_open(int fd, uint64_t image_offset, struct pe_file *ret)
{
	struct stat status;
	*ret = (struct pe_file){ .fd = fd, .file_size = fstat(fd, &status) == 0 ? status.st_size : 0 };
	return image_offset < ret->file_size && read_headers(ret, image_offset, 0);
}

bool pe_file_open_bytes(struct cursor image, uint64_t image_offset, struct pe_file *ret)
{
	*ret = (struct pe_file){ .fd = -1, .bytes = image.pos, .file_size = image_offset + image.left };
	return image.left && read_headers(ret, image_offset, 0);
}

const struct pe_section *pe_section_of(const struct pe_layout *layout, uint32_t rva)
{
	for (size_t i = 0; i < layout->section_count; i++)
		if (rva - layout->sections[i].range.rva < layout->sections[i].range.size)
			return &layout->sections[i];
	return NULL;
}

bool pe_rva_of_offset(const struct pe_layout *layout, uint64_t file_offset, uint32_t *ret)
{
	for (size_t i = 0; i < layout->section_count; i++) {
		const struct pe_section *section = &layout->sections[i];
		if (file_offset - section->file_offset < section->range.size) {
			*ret = section->range.rva + (file_offset - section->file_offset);
			return true;
		}
	}
	return false;
}

bool pe_file_read(const struct pe_file *pe, struct pe_range range, struct buffer *out)
{
	buffer_free(out);
	const struct pe_section *section = pe_section_of(&pe->layout, range.rva);
	if (!section || !range.size || range.size > MIN(MAX_READ_SIZE, pe->file_size - pe->image_offset))
		return false;
	uint32_t into_section = range.rva - section->range.rva;
	if (range.size > section->range.size - into_section)
		return false;
	*out = (struct buffer){ .data = memory_allocate_table(range.size), .size = range.size, .capacity = range.size };
	if (out->data && read_at(pe, out->data, range.size, section->file_offset + into_section))
		return true;
	buffer_free(out);
	return false;
}
