// A .NET assembly or composite image, opened wherever it is shipped: as a file, or in a single-file app, compressed or
// not.
#pragma once
#include "base/error.h"
#include "image/bundle.h"
#include "image/pe_file.h"

struct assembly_file {
	struct pe_file pe;
	bool owns_fd;
	struct buffer unpacked;
};

// Each takes a zeroed or closed file, which must be closed even if it fails. Descriptors are borrowed.
bool assembly_file_open(int root_fd, const char *path, struct assembly_file *file);
bool assembly_file_open_bundled(int program_fd, const struct bundle_file *bundled, struct assembly_file *file);
// Opens the image whose code a mapping of the file shows from mapping_offset on. That may be one of the made-up offsets
// of a compressed file.
MUST_CHECK int assembly_file_open_mapped(int fd, uint64_t mapping_offset, struct assembly_file *file,
					 struct error *err);
// Also serves as a CLEANUP guard.
void assembly_file_close(struct assembly_file *file);
