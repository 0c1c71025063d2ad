// The input is a count, that many pairs of a run's size and its IL offset, and then a method's machine code.
#include "image/elf_file.h"
#include "symbolize/unmapped_code.h"

#include "base/alloc.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	CLEANUP(line_map_free) struct line_map map = { 0 };
	for (uint32_t count = cursor_u8(&input) % 32, at = 0; count--; at += cursor_u8(&input) % 32)
		*ARRAY_PUSH(map.runs, map.count, map.capacity) =
			(struct line_run){ at, .il_offset = cursor_u8(&input) % 8 - 3 };
	line_map_resolve(&map, true);
	unmapped_code_assign(size % 2 ? EM_AARCH64 : ELF_MACHINE, &map, input);
	for (size_t i = 0; i < map.count; i++) {
		const struct line_run *run = &map.runs[i];
		if (i ? run->native_offset <= run[-1].native_offset : run->native_offset != 0)
			abort();
		if (run->il_offset == IL_OFFSET_NONE ? run->extra_il != 0 : run->il_offset + run->extra_il > 4)
			abort();
	}
	return 0;
}
