#include "symbolize/clr_reader.h"

#include "image/code_shape.h"

// The linker folds equal functions into one, and the tiniest are equal to many that no table lists.
#define LEAST_FUNCTION_SIZE 12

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

uint64_t clr_find_shape(const struct clr_reader *reader, uint64_t from, const char *shape)
{
	const struct elf_layout *layout = &reader->layout;
	// Matching parses the shape, so memmem first finds the bytes that it starts with.
	uint8_t lead[8];
	size_t size = 0;
	for (char *rest = (char *)shape; size < sizeof(lead) && *rest && rest[1] != '*';)
		lead[size++] = strtoul(rest, &rest, 16);
	for (from = MAX(from, layout->code_start); ELF_MACHINE == EM_X86_64 && from < layout->code_end; from++) {
		const uint8_t *found = memmem(layout->bytes + from, layout->code_end - from, lead, size);
		if (!found)
			break;
		from = found - layout->bytes;
		if (code_shape_match(elf_layout_at(layout, from), shape))
			return from;
	}
	return 0;
}

uint64_t clr_displaced(const struct clr_reader *reader, uint64_t address)
{
	struct cursor c = elf_layout_at(&reader->layout, address);
	return address + sizeof(int32_t) + (int32_t)cursor_u32(&c);
}
