#include <sys/mman.h>

#include "base/file.h"
#include "image/allocator_functions.h"
#include "image/machine_code.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (machine_code_probe_offset(cursor_over(data, size)) > size)
		abort();
	CLEANUP(closep) int fd = memfd_create("input", 0);
	CLEANUP(elf_file_close) struct elf_file file = { 0 };
	struct allocator_function functions[MAX_ALLOCATOR_FUNCTIONS];
	if (file_write_all(fd, data, size) == 0 && elf_file_open(fd, &file, &(struct error){ 0 }) == 0 &&
	    allocator_functions_find(&file, functions) && functions[0].probe.function != NATIVE_FREE)
		abort();
	return 0;
}
