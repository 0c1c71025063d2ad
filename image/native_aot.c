#include "image/native_aot.h"

enum native_aot_kind native_aot_examine(int fd)
{
	static const char variable[] = "DiagnosticPorts";
	CLEANUP(elf_file_close) struct elf_file file = { 0 };
	struct error ignored;
	if (fd < 0 || elf_file_open(fd, &file, &ignored) < 0 || !native_aot_methods_section(&file))
		return NOT_NATIVE_AOT;
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	struct cursor constants = elf_file_read_section(&file, elf_file_section_named(&file, ".rodata"), &bytes);
	bool has_server = constants.left && memmem(constants.pos, constants.left, variable, strlen(variable));
	return has_server ? NATIVE_AOT_WITH_EVENTS : NATIVE_AOT_WITHOUT_EVENTS;
}
