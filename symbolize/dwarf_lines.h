// Lines and inlined functions from DWARF, through libdw. Nothing bounds its time or memory, and a damaged file may
// crash it, so it is only for the child process of dwarf_reader.h, and what it allocates lasts until that ends.
#pragma once
#include <stddef.h>
#include <stdint.h>

#define DWARF_MAX_PLACES 32

struct dwarf_lines;

// A line, in a function that was inlined or else in the one that has the machine code.
struct dwarf_place {
	const char *inlined; // Its name, as the file has it; "" if that is not known, and NULL if it was not inlined.
	const char *folder;  // Of the compilation, if the file's path is relative; or NULL.
	const char *file;
	uint32_t line;	      // 0 if it is not known.
	uint32_t extra_lines; // For .NET code, as in struct line_run.
};

// shared_fd is the file that dwz made for it, or -1. NULL if it describes no code.
struct dwarf_lines *dwarf_lines_open(int fd, int shared_fd);
// Takes a link-time address. Returns how many places it has there, the outermost first.
size_t dwarf_lines_find(struct dwarf_lines *lines, uint64_t address, struct dwarf_place places[DWARF_MAX_PLACES]);
