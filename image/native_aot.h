// Telling a program that .NET's NativeAOT compiler made.
#pragma once
#include "image/elf_file.h"

// The section of its compiled methods, also in its debug file. NULL for any other file.
static inline const Elf64_Shdr *native_aot_methods_section(const struct elf_file *file)
{
	return elf_file_section_named(file, "__managedcode");
}

enum native_aot_kind {
	NOT_NATIVE_AOT,
	NATIVE_AOT_WITHOUT_EVENTS, // Built without EventSourceSupport, so it has no diagnostics server.
	NATIVE_AOT_WITH_EVENTS,
};

// Borrows fd, which may be negative.
enum native_aot_kind native_aot_examine(int fd);
