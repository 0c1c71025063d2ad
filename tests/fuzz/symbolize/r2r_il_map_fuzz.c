// The input is the debug information of a ReadyToRun image, which is read as each version of the format.
#include "symbolize/r2r_il_map.h"

#define FUNCTION_COUNT 40

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(line_map_free) struct line_map map = { 0 };
	for (unsigned version = 15; version <= 17; version++) {
		for (uint32_t function = 0; function < FUNCTION_COUNT; function++) {
			r2r_il_map_parse(cursor_over(data, size), version, function, &map);
			for (size_t i = 1; i < map.count; i++)
				if (map.runs[i].native_offset <= map.runs[i - 1].native_offset)
					abort();
		}
	}
	return 0;
}
