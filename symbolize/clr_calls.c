// The tables in which the runtime looks up by name what managed code calls in it: QCalls and FCalls.
#include "base/alloc.h"
#include "base/text.h"
#include "symbolize/clr_reader.h"

#define WORD sizeof(uint64_t)
#define LEAST_ENTRY_POINTS 8
#define MAX_FCALLS 4096

// Of the runtime's ECFunc.
enum {
	FCALL_END = 1,
	FCALL_HAS_SIGNATURE = 2,
	FCALL_UNUSED_BITS = 0xfff0,
};

// QCalls are listed as pairs of a name and a function, and in a single-file app so are the native libraries' entry
// points. Every such list has names like "ThreadNative_Sleep". Returns the address behind the pairs.
static uint64_t name_entry_points(struct clr_reader *reader, uint64_t start)
{
	const struct elf_layout *layout = &reader->layout;
	bool is_list = false;
	uint64_t end = start;
	for (const char *name; (name = elf_layout_identifier(layout, end)); end += 2 * WORD) {
		uint64_t function = elf_layout_word(layout, end + WORD);
		if (function && !elf_layout_is_code(layout, function))
			break;
		is_list |= strstr(name, "Native_") != NULL;
	}
	for (uint64_t at = start; is_list && end - start >= 2 * WORD * LEAST_ENTRY_POINTS && at < end; at += 2 * WORD)
		clr_name_function(reader, elf_layout_word(layout, at + WORD), elf_layout_identifier(layout, at),
				  SYMBOL_GLOBAL);
	return end;
}

// A class with FCalls is its name, its namespace and a list, in which each has flags, a function and a name.
static void name_fcalls(struct clr_reader *reader, uint64_t class, size_t *budget)
{
	const struct elf_layout *layout = &reader->layout;
	const char *type = elf_layout_identifier(layout, class), *space = elf_layout_identifier(layout, class + WORD);
	if (!type || !space || !text_starts_with(space, "System"))
		return;
	for (uint64_t at = elf_layout_word(layout, class + 2 * WORD); *budget && at >= layout->data_start; --*budget) {
		uint64_t flags = elf_layout_word(layout, at);
		const char *method = elf_layout_identifier(layout, at + 2 * WORD);
		if (!method || flags & (FCALL_END | FCALL_UNUSED_BITS))
			return;
		CLEANUP(freep) char *name = xasprintf("%s.%s::%s", space, type, method);
		clr_name_function(reader, elf_layout_word(layout, at + WORD), name, SYMBOL_GLOBAL);
		at += (flags & FCALL_HAS_SIGNATURE ? 4 : 3) * WORD;
	}
}

void clr_name_calls(struct clr_reader *reader)
{
	size_t fcall_budget = MAX_FCALLS;
	for (uint64_t at = reader->layout.data_start; at < reader->layout.size; at += WORD)
		name_fcalls(reader, at, &fcall_budget);
	for (uint64_t at = reader->layout.data_start; at < reader->layout.size;) {
		uint64_t end = name_entry_points(reader, at);
		at = MAX(end, at + WORD);
	}
}
