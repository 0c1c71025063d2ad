// The input is the payload of a row with lines, or the offsets of one of the runtime's IL maps.
#include "events/line_events.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// What was written must be read.
static void write_and_read(struct line_map *map)
{
	CLEANUP(buffer_free) struct buffer packed = { 0 };
	line_map_put(&packed, map);
	if (line_map_parse(cursor_over(packed.data, packed.size), map) < 0)
		abort();
	line_map_free(map);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct method_lines method = { 0 };
	if (method_lines_parse(cursor_over(data, size), &method) == 0)
		write_and_read(&method.map);
	line_map_from_offsets(&method.map, data, size / IL_MAP_ENTRY_SIZE, size % 2);
	write_and_read(&method.map);

	CLEANUP(buffer_free) struct buffer text = { 0 };
	struct assembly_lines assembly;
	if (assembly_lines_parse(cursor_over(data, size), &text, &assembly) == 0)
		pdb_state_name(assembly.state);
	return 0;
}
