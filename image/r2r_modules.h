// The assemblies that the signatures of a ReadyToRun image refer to by number, with their metadata.
#pragma once
#include "image/cli_metadata.h"
#include "image/pe_debug.h"
#include "image/r2r_directory.h"

// Where to look for an image's other assemblies.
struct r2r_place {
	int fd;		  // The file that holds the image, which may be a single-file app.
	int root_fd;	  // Negative if there is none.
	const char *path; // Of that file, in that root.
};

struct r2r_module {
	struct cli_metadata *metadata; // NULL if it was not found.
	struct pe_range methods;       // Its table of entry points; empty unless its code is in this image.
	char *path;		       // NULL unless it is a file of its own.
	struct pdb_reference *pdb;     // Set with metadata, but for the manifest.
};

// In order: the image's own assembly, its references, its manifest, and the manifest's references.
struct r2r_modules {
	struct r2r_module *items;
	size_t count;
	struct cli_metadata *manifest; // NULL if there is none.
	uint32_t first_reference;      // Of the manifest.
	const struct r2r_module *core; // In a composite image, the one that defines the primitive types.
	size_t missing_count;	       // Of a composite image's assemblies.
};

// Metadata that is malformed, or of another build, is left out.
void r2r_modules_read(struct r2r_modules *modules, const struct pe_file *pe, const struct r2r_directory *directory,
		      const struct r2r_place *place);
void r2r_modules_free(struct r2r_modules *modules);

// The name of a module's assembly; "" if there is none.
const char *r2r_modules_name(const struct r2r_modules *modules, uint32_t number);
// NULL if that module's metadata was not found, or if modules is NULL.
const struct r2r_module *r2r_modules_get(const struct r2r_modules *modules, uint32_t number);
const struct cli_metadata *r2r_modules_metadata(const struct r2r_modules *modules, uint32_t number);
