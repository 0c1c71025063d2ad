#include <sys/mman.h>

#include "base/file.h"
#include "unwind/elf_unwind.h"

#define LOOKUPS 128

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(closep) int fd = memfd_create("input", 0);
	struct elf_unwind *unwind;
	struct error err;
	if (file_write_all(fd, data, size) < 0 || elf_unwind_create(fd, &unwind, &err) < 0)
		return 0;
	for (size_t offset = 0; offset < size; offset += size / LOOKUPS + 1) {
		if (elf_unwind_find(unwind, offset).cfa_register >= REG_COUNT)
			abort();
		elf_unwind_segment(unwind, offset);
	}
	elf_unwind_destroy(unwind);
	return 0;
}
