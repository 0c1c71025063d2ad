#include "base/alloc.h"
#include "symbolize/perf_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor text = cursor_over(data, size);
	for (struct perf_map_line line; perf_map_next(&text, &line);) {
		if (line.start + line.size <= line.start)
			abort();
		CLEANUP(freep) char *name = xstrndup(line.name, line.name_length);
		struct method_name method;
		if (perf_map_split_method(name, &method))
			method_name_free(&method);
	}
	return 0;
}
