#include <assert.h>

#include "events/csharp_name.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// The first byte is the length of the type's name.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;
	CLEANUP(freep) char *text = xstrndup((const char *)data + 1, size - 1);
	CLEANUP(csharp_name_free) struct csharp_name name = { 0 };
	if (csharp_name_parse(&name, text, data[0]))
		assert(strlen(buffer_string(&name.qualified)) == name.qualified.size &&
		       name.qualified.size <= CSHARP_NAME_MAX_SIZE);
	free(csharp_type_name(text, data[0] & 1));
	return 0;
}
