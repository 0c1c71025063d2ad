// A recording's command line: the input's lines are its words.
#include "base/alloc.h"
#include "cli/record_options.h"

#define MAX_WORDS 32

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(freep) char *text = xstrndup((const char *)data, size);
	char *words[MAX_WORDS + 1] = { "rec-trace" }, *rest = text;
	int count = 1;
	while (count < MAX_WORDS && (words[count] = strsep(&rest, "\n")))
		count += strcmp(words[count], "--help") != 0 && strcmp(words[count], "-h") != 0 &&
			 strcmp(words[count], "-?") != 0;
	words[count] = NULL;
	CLEANUP(record_options_free) struct record_options options;
	struct error err = { 0 };
	if (record_options_parse(&options, count, words, &err) < 0 && !*err.cause)
		abort();
	return 0;
}
