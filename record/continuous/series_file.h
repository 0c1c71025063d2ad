// What one file of a series is called, and the last steps that make it a finished one.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#define PART_EXTENSION ".part"	     // After the name, while the file is written.
#define UNIX_NS_FORMAT "%019" PRIu64 // Always as long, so that the header's end can be corrected.

// A new string: "NAME_HOST_20261231T031200Z_ID_000001.nettrace".
char *series_file_name(const char *name, const char *host, uint64_t start_unix_ns, const char *recording_id,
		       uint64_t number);
// A new string: the name of the file if a kill or a failure cut it short.
char *series_file_unfinished_name(const char *name);
// Writes the end into the header. One that is not exact is the latest possible, and only replaces a later one.
void series_file_correct_end(int fd, uint64_t end_unix_ns, bool is_exact);
