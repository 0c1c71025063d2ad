#include <stdint.h>
#include <string.h>

#include "base/alloc.h"
#include "linux/dotnet_host.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	// A process can overwrite its arguments, so the last need not end in a zero.
	const struct buffer arguments = { .data = (uint8_t *)data, .size = size, .capacity = size };
	struct host_arguments found = dotnet_host_parse(&arguments);
	const char *words[] = { found.assembly, found.deps_file, found.runtime_config };
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (words[i] &&
		    (words[i] < (const char *)data || words[i] + strlen(words[i]) >= (const char *)data + size))
			abort();
	dotnet_host_find_tool(size % 2 ? "/dotnet" : "/sdk/10.0.100/csc", found.assembly, &arguments);
	return 0;
}
