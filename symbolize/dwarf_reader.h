// Asks a child process for the lines of one debug file. The child has limits on its time and memory, and can open
// nothing.
#pragma once
#include "base/error.h"
#include "symbolize/dwarf_lines.h"

struct dwarf_limits {
	uint64_t memory_bytes; // It includes the file, which is mapped.
	unsigned cpu_seconds;  // For all questions together.
};

#define DWARF_LIMITS ((struct dwarf_limits){ UINT64_C(3) << 30, 30 })

struct dwarf_reader;

// Borrows the descriptors for this call only; shared_fd is dwz's file, or -1. A cause reads on from the file's name.
MUST_CHECK int dwarf_reader_create(int fd, int shared_fd, struct dwarf_limits limits, struct dwarf_reader **ret,
				   struct error *err);
void dwarf_reader_destroy(struct dwarf_reader *reader);
// Returns what dwarf_lines_find does, with the folders joined to the files. The texts last until the next call. After a
// failure the reader can only be destroyed.
MUST_CHECK int dwarf_reader_find(struct dwarf_reader *reader, uint64_t address,
				 struct dwarf_place places[DWARF_MAX_PLACES], struct error *err);
