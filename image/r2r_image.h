// An image of precompiled .NET code (ReadyToRun): its headers, and its functions with their unwind records. Creating it
// reads the disk; no other call does. Immutable once created.
#pragma once
#include "base/error.h"
#include "image/pe_debug.h"
#include "image/r2r_directory.h"
#include "image/unwind_info.h"

struct r2r_image {
	struct pe_file pe; // Its fd is -1, since the image outlives the descriptor.
	struct r2r_directory directory;
	struct runtime_function *functions; // Sorted. Their unwind_info is an offset in records.
	size_t function_count;
	struct buffer records;	  // UNWIND_INFO, none of it chained. Empty on arm64.
	bool has_cold_code;	  // Some methods are split, and their rarely run parts lie elsewhere.
	struct buffer debug_info; // Empty if memory is short.
	struct pdb_reference pdb; // A composite image has none.
};

// Reads the image whose code an executable mapping shows from mapping_offset on: the file itself if it is a PE file, or
// one inside a single-file bundle. Borrows fd for this call only. -ENOEXEC if there is no ReadyToRun image there;
// -EBADMSG if it cannot be used.
MUST_CHECK int r2r_image_create(int fd, uint64_t mapping_offset, struct r2r_image **ret, struct error *err);
void r2r_image_destroy(struct r2r_image *image);

// NULL if the address is in no function, as in a thunk.
const struct runtime_function *r2r_image_function_at(const struct r2r_image *image, uint32_t rva);
