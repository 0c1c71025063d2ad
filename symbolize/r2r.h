// Precompiled .NET code (ReadyToRun): its unwind rules and its methods' names, from the image alone. Creating it reads
// the disk; no other call does. Immutable once created.
//
// Addresses are offsets in the file that was opened, which for a single-file app holds many images.
#pragma once
#include <stdbool.h>

#include "base/error.h"
#include "symbolize/method_name.h"
#include "unwind/managed_unwind.h"

struct r2r_image;

// Reads the image whose code an executable mapping shows from mapping_offset on: the file itself if it is a PE file, or
// one inside a single-file bundle. Borrows fd for this call only. -ENOEXEC if there is no ReadyToRun image there;
// -EBADMSG if it cannot be used.
MUST_CHECK int r2r_create(int fd, uint64_t mapping_offset, struct r2r_image **ret, struct error *err);
void r2r_destroy(struct r2r_image *image);

// RULE_NONE if the offset is in no function, as in a thunk.
struct unwind_rule r2r_rule(const struct r2r_image *image, uint64_t offset, const struct code_point *point);

// The extent of the method that holds offset, exception handlers included; `end` is exclusive.
bool r2r_find_method(const struct r2r_image *image, uint64_t offset, uint64_t *start, uint64_t *end);
// Names the method that r2r_find_method found at start. The caller frees the name.
bool r2r_name_method(const struct r2r_image *image, uint64_t start, struct method_name *ret);
