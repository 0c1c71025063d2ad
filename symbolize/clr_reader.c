#include "symbolize/clr_reader.h"

#include "image/code_shape.h"

// The linker folds equal functions into one, and the tiniest are equal to many that no table lists.
#define LEAST_FUNCTION_SIZE 12
#define PIECE_SIZE (128 << 10)
#define PIECE_MARGIN 64 // No shape is longer.

struct range clr_function_at(const struct clr_reader *reader, uint64_t address)
{
	struct range found;
	if (!elf_layout_is_code(&reader->layout, address) ||
	    !reader->finder.find(reader->finder.context, address + reader->to_offset, &found))
		return (struct range){ 0 };
	return (struct range){ found.start - reader->to_offset, found.end - reader->to_offset };
}

void clr_name_function(struct clr_reader *reader, uint64_t start, const char *name, enum symbol_binding binding)
{
	struct range function = clr_function_at(reader, start);
	if (function.start != start || function.end - start < LEAST_FUNCTION_SIZE)
		return;
	struct symtab_symbol symbol = { start + reader->to_offset, function.end - start, .binding = binding };
	symtab_add(reader->names, symbol, name, strlen(name));
}

struct cursor clr_read_code(const struct clr_reader *reader, uint64_t address, size_t size, struct buffer *out)
{
	const struct elf_layout *layout = &reader->layout;
	size = elf_layout_is_code(layout, address) ? MIN(size, layout->code_end - address) : 0;
	return elf_file_read(layout->file, address + reader->to_offset, size, out);
}

bool clr_next_piece(const struct clr_reader *reader, struct clr_piece *piece)
{
	uint64_t start = MAX(piece->range.end, reader->layout.code_start + 1);
	piece->bytes_start = start - 1;
	size_t size = clr_read_code(reader, piece->bytes_start, PIECE_SIZE + PIECE_MARGIN, &piece->bytes).left;
	if (size <= 1) {
		buffer_free(&piece->bytes);
		return false;
	}
	piece->range = (struct range){ start, piece->bytes_start + MIN(size, PIECE_SIZE) };
	return true;
}

static uint64_t find_byte(const struct clr_piece *piece, uint64_t at, size_t index, uint8_t value)
{
	at = MAX(at + 1, piece->range.start);
	struct cursor c = clr_piece_at(piece, at + index);
	const uint8_t *found =
		c.left && at < piece->range.end ? memchr(c.pos, value, MIN(c.left, piece->range.end - at)) : NULL;
	return found ? at + (found - c.pos) : 0;
}

uint64_t clr_find_byte(const struct clr_piece *piece, uint64_t at, uint8_t value)
{
	return find_byte(piece, at, 0, value);
}

// An instruction's third byte is rarer than its prefix and its opcode. Matching parses the shape, so it comes last.
uint64_t clr_find_shape(const struct clr_piece *piece, uint64_t at, const char *shape)
{
	uint8_t lead[3];
	char *rest = (char *)shape;
	for (size_t i = 0; i < sizeof(lead); i++)
		lead[i] = strtoul(rest, &rest, 16);
	while ((at = find_byte(piece, at, sizeof(lead) - 1, lead[sizeof(lead) - 1]))) {
		struct cursor code = clr_piece_at(piece, at);
		if (memcmp(code.pos, lead, sizeof(lead)) == 0 && code_shape_match(code, shape))
			break;
	}
	return at;
}
