#include <stdint.h>

#include "base/alloc.h"
#include "symbolize/demangle.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(freep) char *name = xstrndup((const char *)data, size);
	free(demangle(name));
	return 0;
}
