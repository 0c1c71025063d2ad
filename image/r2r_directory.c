#include "image/r2r_directory.h"

#define CLI_METADATA_AT 8
#define CLI_NATIVE_HEADER_AT 64
#define EXPORTS_ADDRESSES_AT 28
#define HEADER_MAGIC 0x00525452
#define HEADER_VERSION_AT 4
#define HEADER_CORE_AT 8 // Flags, a count and the sections. A component's header is only this.
#define CORE_COUNT_AT 4
#define CORE_SECTIONS_AT 8
#define SECTION_SIZE 12
#define MAX_SECTIONS 256
#define COMPONENT_SIZE 16
#define COMPONENT_HEADER_AT 8
#define MAX_COMPONENTS 4096

enum section_type {
	SECTION_FUNCTIONS = 102,
	SECTION_METHODS = 103,
	SECTION_DEBUG_INFO = 105,
	SECTION_INSTANTIATIONS = 109,
	SECTION_MANIFEST = 112,
	SECTION_COMPONENTS = 115,
	SECTION_MODULE_IDS = 118,
};

// Returns 0 if the word cannot be read.
static uint32_t read_u32(const struct pe_file *pe, uint32_t rva)
{
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	pe_file_read(pe, (struct pe_range){ rva, sizeof(uint32_t) }, &bytes);
	struct cursor c = pe_bytes(&bytes);
	return cursor_u32(&c);
}

static void read_sections(const struct pe_file *pe, uint32_t core, struct r2r_directory *directory)
{
	uint32_t count = read_u32(pe, core + CORE_COUNT_AT);
	CLEANUP(buffer_free) struct buffer sections = { 0 };
	if (count > MAX_SECTIONS ||
	    !pe_file_read(pe, (struct pe_range){ core + CORE_SECTIONS_AT, count * SECTION_SIZE }, &sections))
		return;
	for (struct cursor c = pe_bytes(&sections); count; count--) {
		uint32_t type = cursor_u32(&c);
		struct pe_range range = pe_range_parse(&c);
		if (type == SECTION_FUNCTIONS)
			directory->functions = range;
		else if (type == SECTION_METHODS)
			directory->methods = range;
		else if (type == SECTION_DEBUG_INFO)
			directory->debug_info = range;
		else if (type == SECTION_INSTANTIATIONS)
			directory->instantiations = range;
		else if (type == SECTION_MANIFEST)
			directory->manifest = range;
		else if (type == SECTION_COMPONENTS)
			directory->components = range;
		else if (type == SECTION_MODULE_IDS)
			directory->module_ids = range;
	}
}

struct pe_range r2r_find_metadata(const struct pe_file *pe)
{
	if (!pe->cli_header.size)
		return (struct pe_range){ 0 };
	uint32_t at = pe->cli_header.rva + CLI_METADATA_AT;
	return (struct pe_range){ read_u32(pe, at), read_u32(pe, at + sizeof(uint32_t)) };
}

bool r2r_directory_read(const struct pe_file *pe, struct r2r_directory *ret)
{
	// A composite image has one export, its header.
	uint32_t header = read_u32(pe, pe->cli_header.size ? pe->cli_header.rva + CLI_NATIVE_HEADER_AT
							   : read_u32(pe, pe->exports.rva + EXPORTS_ADDRESSES_AT));
	if (read_u32(pe, header) != HEADER_MAGIC)
		return false;
	uint32_t halves = read_u32(pe, header + HEADER_VERSION_AT);
	*ret = (struct r2r_directory){ .version = halves << 16 | halves >> 16, .metadata = r2r_find_metadata(pe) };
	read_sections(pe, header + HEADER_CORE_AT, ret);
	if (ret->components.size) // From .NET 10, a composite has a CLI header with placeholder metadata.
		ret->metadata = (struct pe_range){ 0 };
	return ret->functions.size;
}

uint32_t r2r_component_count(const struct r2r_directory *directory)
{
	return MIN(directory->components.size / COMPONENT_SIZE, MAX_COMPONENTS);
}

struct pe_range r2r_component_methods(const struct pe_file *pe, const struct r2r_directory *directory, uint32_t index)
{
	struct r2r_directory own = { 0 };
	read_sections(pe, read_u32(pe, directory->components.rva + index * COMPONENT_SIZE + COMPONENT_HEADER_AT), &own);
	return own.methods;
}
