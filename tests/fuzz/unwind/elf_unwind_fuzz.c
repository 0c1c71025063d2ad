#include <sys/mman.h>

#include "base/file.h"
#include "unwind/elf_unwind.h"
#include "unwind/frame.h"

#define LOOKUPS 128

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(closep) int fd = memfd_create("input", 0);
	CLEANUP(elf_file_close) struct elf_file file = { 0 };
	struct error err;
	if (file_write_all(fd, data, size) < 0 || elf_file_open(fd, &file, &err) < 0)
		return 0;
	CLEANUP(freep) struct elf_identity *identity = elf_identity_create(&file);
	struct elf_unwind *unwind = elf_unwind_create(&file, identity);
	for (size_t offset = 0; offset < size; offset += size / LOOKUPS + 1) {
		uint64_t row_size;
		if (elf_unwind_find_row(unwind, offset, &row_size).cfa_register >= REG_COUNT)
			abort();
		struct cfi_row row;
		struct capture capture = { .stack = data, .stack_size = size };
		struct frame frame;
		frame_init(&frame, &capture);
		if (elf_unwind_find_whole_row(unwind, offset, &row))
			frame_step_by_row(&frame, &row);
		elf_identity_mapped_segment(identity, offset);
	}
	elf_unwind_destroy(unwind);
	return 0;
}
