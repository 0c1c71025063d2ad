// The input is a runtime's memory as it is laid out: its first half is code, and its second half data.
#include <sys/mman.h>

#include "base/alloc.h"
#include "base/file.h"
#include "symbolize/clr_reader.h"
#include "symbolize/clr_stubs.h"

#define FUNCTION_SIZE 32

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool find_function(const void *context, uint64_t offset, struct range *ret)
{
	(void)context;
	*ret = (struct range){ offset - offset % FUNCTION_SIZE, offset - offset % FUNCTION_SIZE + FUNCTION_SIZE };
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;
	struct function_finder finder = { find_function, NULL };
	CLEANUP(closep) int fd = memfd_create("input", 0);
	if (file_write_all(fd, data, size) < 0)
		return 0;
	CLEANUP(freep) uint8_t *bytes = xmemdup(data, size);
	struct elf_file code = { .fd = fd, .size = size };
	struct elf_layout layout = { &code, bytes, size, .code_end = size / 2, .data_start = size / 16 * 8 };
	struct clr_reader reader = { layout, 0, finder, symtab_begin() };
	clr_name_calls(&reader);
	clr_name_helpers(&reader, &layout);
	clr_name_landmarks(&reader);
	symtab_destroy(reader.names);

	struct range stub;
	if (clr_stub_find(size % 2 ? EM_AARCH64 : EM_X86_64, cursor_over(data, size), size / 2, &stub) &&
	    (stub.start > size / 2 || stub.end > size))
		abort();

	// It may also be a whole file.
	CLEANUP(elf_file_close) struct elf_file file = { 0 };
	if (elf_file_open(fd, &file, &(struct error){ 0 }) < 0)
		return 0;
	struct elf_layout loaded = elf_layout_read(&file);
	elf_layout_free(&loaded);
	symtab_destroy(clr_names_create(fd, NULL, finder));
	return 0;
}
