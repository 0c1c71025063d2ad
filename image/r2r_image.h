// An image of precompiled .NET code (ReadyToRun): its headers, and its functions with their unwind records. Creating it
// reads the disk; no other call does. Immutable once created.
#pragma once
#include "base/error.h"
#include "image/r2r_directory.h"
#include "image/unwind_info.h"

struct r2r_image {
	struct pe_layout layout;
	struct r2r_directory directory;
	struct runtime_function *functions; // Sorted. Their unwind_info is an offset in records.
	size_t function_count;
	struct buffer records; // UNWIND_INFO, none of it chained; or ARM64 records, none of them packed.
	bool is_arm64;
	bool has_cold_code;	  // Some methods are split, and their rarely run parts lie elsewhere.
	struct buffer debug_info; // Empty if memory is short.
};

// Borrows pe for this call only. -ENOEXEC if it has no ReadyToRun code; -EBADMSG if that cannot be used.
MUST_CHECK int r2r_image_create(const struct pe_file *pe, struct r2r_image **ret, struct error *err);
void r2r_image_destroy(struct r2r_image *image);

// NULL if the address is in no function, as in a thunk.
const struct runtime_function *r2r_image_function_at(const struct r2r_image *image, uint32_t rva);
