#include <sys/mman.h>

#include "base/file.h"
#include "symbolize/symtab.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(closep) int fd = memfd_create("input", 0);
	const struct debug_search search = { .path = "/input" };
	struct symtab *tab;
	struct error err;
	if (file_write_all(fd, data, size) < 0 || symtab_create_elf(fd, &search, &tab, &err) < 0)
		return 0;
	struct symtab_entry entry, last = { 0 };
	for (size_t offset = 0; offset < size; offset++) {
		if (!symtab_find(tab, offset, &entry))
			continue;
		if (!*entry.name || (entry.start != last.start && entry.start < last.end))
			abort();
		last = entry;
	}
	symtab_destroy(tab);
	return 0;
}
