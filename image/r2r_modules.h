// The assemblies that the signatures of a ReadyToRun image refer to by number, with their metadata.
#pragma once
#include "image/cli_metadata.h"
#include "image/r2r_directory.h"

struct r2r_module {
	struct cli_metadata *metadata; // NULL if it is not in the file.
	struct pe_range methods;       // Its table of entry points; empty unless its code is in this image.
};

// In order: the image's own assembly, its references, its manifest, and the manifest's references.
struct r2r_modules {
	struct r2r_module *items;
	size_t count;
	const struct cli_metadata *core; // In a composite image, the one that defines the primitive types.
};

// Metadata that is malformed is left out.
void r2r_modules_read(struct r2r_modules *modules, const struct pe_file *pe, const struct r2r_directory *directory);
void r2r_modules_free(struct r2r_modules *modules);

// NULL if that module's metadata is not in the file, or if modules is NULL.
const struct cli_metadata *r2r_modules_metadata(const struct r2r_modules *modules, uint32_t number);
