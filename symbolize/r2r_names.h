// The names of the methods in a ReadyToRun image, from files alone. Creating it reads the disk; no other call does.
// Immutable once created.
//
// Addresses are offsets in the file that the image was read from, which for a single-file app holds many images.
#pragma once
#include "image/r2r_image.h"
#include "image/r2r_modules.h"
#include "symbolize/method_name.h"

struct r2r_names;

// The image must outlive the result. Its file and place are borrowed for this call only. Methods whose tables are
// malformed get no names.
struct r2r_names *r2r_names_create(const struct r2r_image *image, const struct pe_file *pe,
				   const struct r2r_place *place);
void r2r_names_destroy(struct r2r_names *names);

// How many assemblies of a composite image were not found. Their methods have no names.
size_t r2r_names_missing_count(const struct r2r_names *names);

// The extent of the method that holds offset, exception handlers included; `end` is exclusive.
bool r2r_find_method(const struct r2r_names *names, uint64_t offset, uint64_t *start, uint64_t *end);
// Names the method that r2r_find_method found at start, and returns its module, or else NULL. The caller frees the
// name.
const struct r2r_module *r2r_name_method(const struct r2r_names *names, uint64_t start, struct method_name *ret);
