// The bytes of a file of options.
#include "cli/response_files.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	CLEANUP(command_words_free) struct command_words words = { 0 };
	buffer_put(&bytes, data, size);
	response_file_split(&bytes, &words);
	for (size_t i = 0; i < words.argc; i++)
		if (strpbrk(words.argv[i], "\"\r\n"))
			abort();
	return 0;
}
