// The section is a sparse array by function. An element is a distance back to an equal one, or 0 and the data: sizes,
// then the "bounds", which are the map, then the places of variables.
#include "symbolize/r2r_il_map.h"

#include "image/native_format.h"

#define FIRST_WITH_PACKED_BOUNDS 16 // .NET 10.
#define FIRST_WITH_LONG_HEADER 17
#define LONG_HEADER_MORE_SIZES 4
#define IL_OFFSET_BIAS 3 // It makes the marks of prolog, epilog and added code positive.
#define MAX_ENTRIES (1 << 16)

// Bits are read from each byte's lowest on.
struct bit_reader {
	struct cursor bytes;
	uint64_t bits;
	unsigned bit_count;
};

static uint32_t take_bits(struct bit_reader *reader, unsigned count)
{
	for (; reader->bit_count < count; reader->bit_count += 8)
		reader->bits |= (uint64_t)cursor_u8(&reader->bytes) << reader->bit_count;
	uint32_t value = reader->bits & ((UINT64_C(1) << count) - 1);
	reader->bits >>= count;
	reader->bit_count -= count;
	return value;
}

// Each nibble holds three bits, the highest first, and says whether another follows.
static uint32_t take_number(struct bit_reader *reader)
{
	uint32_t value = 0;
	for (unsigned i = 0; i < 11; i++) {
		uint32_t nibble = take_bits(reader, 4);
		value = value << 3 | (nibble & 7);
		if (!(nibble & 8))
			return value;
	}
	reader->bytes.overrun = true;
	return 0;
}

static struct cursor find_bounds(struct cursor section, unsigned version, uint32_t function)
{
	struct cursor element;
	if (!native_array_find(section, function, &element))
		return cursor_over(NULL, 0);
	uint64_t at = element.pos - section.pos;
	uint32_t distance = native_read_unsigned(&element);
	struct bit_reader header = { .bytes = distance ? cursor_at(section, at - distance) : element };
	uint32_t size = take_number(&header);
	bool is_long = !size && version >= FIRST_WITH_LONG_HEADER;
	size = is_long ? take_number(&header) : size;
	for (unsigned count = 1 + (is_long ? LONG_HEADER_MORE_SIZES : 0); count; count--)
		take_number(&header);
	return cursor_split(&header.bytes, size);
}

void r2r_il_map_parse(struct cursor section, unsigned version, uint32_t function, struct line_map *map)
{
	line_map_free(map);
	struct bit_reader reader = { .bytes = find_bounds(section, version, function) };
	uint32_t count = take_number(&reader);
	bool is_packed = version >= FIRST_WITH_PACKED_BOUNDS;
	uint32_t native_bits = is_packed ? take_number(&reader) : 0, il_bits = is_packed ? take_number(&reader) : 0;
	if (!count || count > MIN(MAX_ENTRIES, 2 * reader.bytes.left) || native_bits >= 32 || il_bits >= 32)
		return;
	if (is_packed)
		reader = (struct bit_reader){ .bytes = reader.bytes };
	map->runs = xcalloc(map->capacity = count, sizeof(*map->runs));
	for (uint32_t native_offset = 0; map->count < count && !reader.bytes.overrun;) {
		// Each entry also has flags, which say what kind of place it is.
		if (is_packed)
			take_bits(&reader, version >= FIRST_WITH_LONG_HEADER ? 3 : 2);
		uint32_t distance = is_packed ? take_bits(&reader, native_bits + 1) : take_number(&reader);
		uint32_t il_offset = is_packed ? take_bits(&reader, il_bits + 1) : take_number(&reader);
		if (!is_packed)
			take_number(&reader);
		reader.bytes.overrun |= __builtin_add_overflow(native_offset, distance, &native_offset);
		map->runs[map->count++] = (struct line_run){ native_offset, .il_offset = il_offset - IL_OFFSET_BIAS };
	}
	if (reader.bytes.overrun)
		line_map_free(map);
	line_map_resolve(map, true);
}

void r2r_il_map_find(const struct r2r_image *image, uint64_t start, struct line_map *map)
{
	uint32_t rva;
	const struct runtime_function *function =
		pe_rva_of_offset(&image->layout, start, &rva) ? r2r_image_function_at(image, rva) : NULL;
	if (function)
		r2r_il_map_parse(pe_bytes(&image->debug_info), image->directory.version >> 16,
				 function - image->functions, map);
	else
		line_map_free(map);
}
