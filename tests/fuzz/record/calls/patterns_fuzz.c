// The input is a pattern, a line break and a name.
#include "record/calls/patterns.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(freep) char *text = xstrndup((const char *)data, size);
	char *name = text;
	struct call_patterns patterns = { 0 };
	if (call_patterns_add(&patterns, strsep(&name, "\n"), &(struct error){ 0 }) < 0 || !name)
		return 0;
	struct near_names near = { 0 };
	near_names_offer(&near, patterns.items, name, name);
	call_patterns_match_native(&patterns, name, name);
	CLEANUP(csharp_name_free) struct csharp_name parsed = { 0 };
	if (csharp_name_parse(&parsed, name, 0))
		call_patterns_match_method(&patterns, name, name, &parsed);
	return 0;
}
