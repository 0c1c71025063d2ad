// Where the tables of a ReadyToRun image lie.
#pragma once
#include "image/pe_file.h"

struct r2r_directory {
	uint32_t version;	  // Major << 16 | minor.
	struct pe_range metadata; // Empty in a composite image, which leaves metadata to its assemblies.
	struct pe_range functions;
	struct pe_range methods;
	struct pe_range debug_info; // For each function, its IL-to-native map.
	struct pe_range instantiations;
	struct pe_range manifest;   // Metadata that lists the assemblies to which the code refers.
	struct pe_range components; // Of a composite image: its assemblies, in the manifest's order.
	struct pe_range module_ids; // The id (MVID) of each assembly in the manifest.
};

// False if the image has no ReadyToRun code.
bool r2r_directory_read(const struct pe_file *pe, struct r2r_directory *ret);

// The metadata of any assembly; empty if it has none.
struct pe_range r2r_find_metadata(const struct pe_file *pe);

uint32_t r2r_component_count(const struct r2r_directory *directory);
// One component's table of methods; empty if it has none.
struct pe_range r2r_component_methods(const struct pe_file *pe, const struct r2r_directory *directory, uint32_t index);
