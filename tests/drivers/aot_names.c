// usage: aot_names PROGRAM
// Prints the start, the size and the name of each method that a NativeAOT program has without its debug file.
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "image/native_aot.h"
#include "symbolize/symtab.h"

int main(int argc, char **argv)
{
	int fd = argc == 2 ? open(argv[1], O_RDONLY) : -1;
	CLEANUP(elf_file_close) struct elf_file file = { 0 };
	struct symtab *tab;
	struct error err;
	if (elf_file_open(fd, &file, &err) < 0 || !native_aot_methods_section(&file) ||
	    symtab_create_elf(fd, NULL, &tab, &err) < 0)
		return 1;
	const Elf64_Shdr *methods = native_aot_methods_section(&file);
	for (uint64_t at = methods->sh_offset; at < methods->sh_offset + methods->sh_size; at++) {
		struct symtab_entry entry;
		if (symtab_find(tab, at, &entry) && entry.start == at)
			printf("%016" PRIx64 " %016" PRIx64 " %s\n", at - methods->sh_offset + methods->sh_addr,
			       entry.end - at, entry.name);
	}
	symtab_destroy(tab);
	return 0;
}
