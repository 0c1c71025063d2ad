#include "symbolize/r2r.h"

#include <inttypes.h>

#include "base/text.h"
#include "symbolize/r2r_entry_points.h"
#include "symbolize/r2r_functions.h"

#define CLI_METADATA_AT 8
#define CLI_NATIVE_HEADER_AT 64
#define HEADER_MAGIC 0x00525452
#define HEADER_FIXED_SIZE 16
#define HEADER_SECTION_SIZE 12
#define MAX_SECTIONS 256
#define EXPORTS_ADDRESSES_AT 28
#define MAX_NAME_SIZE 4096

enum section_type {
	SECTION_FUNCTIONS = 102,
	SECTION_METHODS = 103,
	SECTION_INSTANTIATIONS = 109,
};

struct directory {
	struct pe_range metadata; // Empty in a composite image, which leaves metadata to the assemblies.
	struct pe_range functions;
	struct pe_range methods;
	struct pe_range instantiations;
};

struct r2r_image {
	struct pe_layout layout;
	struct r2r_functions functions;
	// The rest is missing from an image that can be unwound but not named.
	r2r_entry *entries; // One for each function.
	struct buffer instantiations;
	struct cli_metadata *metadata;
};

void r2r_destroy(struct r2r_image *image)
{
	if (!image)
		return;
	r2r_functions_free(&image->functions);
	free(image->entries);
	buffer_free(&image->instantiations);
	cli_metadata_destroy(image->metadata);
	free(image);
}

DEFINE_CLEANUP(struct r2r_image, r2r_destroy)

// 0 if it cannot be read.
static uint32_t read_u32(const struct pe_file *pe, uint32_t rva)
{
	CLEANUP(buffer_free) struct buffer bytes = { 0 };
	pe_file_read(pe, (struct pe_range){ rva, sizeof(uint32_t) }, &bytes);
	struct cursor c = pe_bytes(&bytes);
	return cursor_u32(&c);
}

static bool read_directory(const struct pe_file *pe, struct directory *ret)
{
	uint32_t header;
	if (pe->cli_header.size) {
		ret->metadata.rva = read_u32(pe, pe->cli_header.rva + CLI_METADATA_AT);
		ret->metadata.size = read_u32(pe, pe->cli_header.rva + CLI_METADATA_AT + sizeof(uint32_t));
		header = read_u32(pe, pe->cli_header.rva + CLI_NATIVE_HEADER_AT);
	} else { // A composite image has one export, its header.
		header = read_u32(pe, read_u32(pe, pe->exports.rva + EXPORTS_ADDRESSES_AT));
	}
	uint32_t count = read_u32(pe, header + HEADER_FIXED_SIZE - sizeof(uint32_t));
	CLEANUP(buffer_free) struct buffer sections = { 0 };
	if (read_u32(pe, header) != HEADER_MAGIC || count > MAX_SECTIONS ||
	    !pe_file_read(pe, (struct pe_range){ header + HEADER_FIXED_SIZE, count * HEADER_SECTION_SIZE }, &sections))
		return false;
	for (struct cursor c = pe_bytes(&sections); count; count--) {
		uint32_t type = cursor_u32(&c);
		struct pe_range range = pe_range_parse(&c);
		if (type == SECTION_FUNCTIONS)
			ret->functions = range;
		else if (type == SECTION_METHODS)
			ret->methods = range;
		else if (type == SECTION_INSTANTIATIONS)
			ret->instantiations = range;
	}
	return ret->functions.size;
}

static void read_names(struct r2r_image *image, const struct pe_file *pe, const struct directory *directory)
{
	CLEANUP(buffer_free) struct buffer methods = { 0 };
	if (!pe_file_read(pe, directory->methods, &methods))
		return;
	image->metadata = cli_metadata_create(pe, directory->metadata);
	if (!image->metadata)
		return;
	image->entries = xcalloc(image->functions.count, sizeof(*image->entries));
	r2r_mark_methods(pe_bytes(&methods), image->entries, image->functions.count);
	if (pe_file_read(pe, directory->instantiations, &image->instantiations))
		r2r_mark_instantiations(pe_bytes(&image->instantiations), image->entries, image->functions.count);
}

int r2r_create(int fd, uint64_t mapping_offset, struct r2r_image **ret, struct error *err)
{
	struct pe_file pe;
	struct directory directory = { 0 };
	if (!pe_file_find(fd, mapping_offset, &pe) || !read_directory(&pe, &directory))
		return error_say(err, ERROR_INPUT, -ENOEXEC, "no ReadyToRun code at offset %" PRIu64, mapping_offset);
	CLEANUP(r2r_destroyp) struct r2r_image *image = xcalloc(1, sizeof(*image));
	image->layout = pe.layout;
	if (!r2r_functions_read(&image->functions, &pe, directory.functions))
		return error_say(err, ERROR_INPUT, -ENOEXEC,
				 "the ReadyToRun image is damaged, or was compiled for another system");
	read_names(image, &pe, &directory);
	*ret = TAKE(image);
	return 0;
}

struct unwind_rule r2r_rule(const struct r2r_image *image, uint64_t offset, const struct code_point *point)
{
	uint32_t rva;
	if (!pe_rva_of_offset(&image->layout, offset, &rva))
		return (struct unwind_rule){ .kind = RULE_NONE };
	return r2r_functions_rule(&image->functions, rva, point);
}

static bool find_function(const struct r2r_image *image, uint64_t offset, uint32_t *rva, size_t *index)
{
	if (!image->entries || !pe_rva_of_offset(&image->layout, offset, rva))
		return false;
	const struct runtime_function *function = r2r_functions_find(&image->functions, *rva);
	if (function)
		*index = function - image->functions.items;
	return function;
}

bool r2r_find_method(const struct r2r_image *image, uint64_t offset, uint64_t *start, uint64_t *end)
{
	uint32_t rva;
	size_t first;
	if (!find_function(image, offset, &rva, &first))
		return false;
	// Handlers follow their method without a gap. Other functions that no table names are the compiler's own.
	const struct runtime_function *functions = image->functions.items;
	size_t last = first;
	for (; image->entries[first] == R2R_ENTRY_NONE; first--)
		if (!first || functions[first - 1].end != functions[first].begin)
			return false;
	while (last + 1 < image->functions.count && image->entries[last + 1] == R2R_ENTRY_NONE &&
	       functions[last].end == functions[last + 1].begin)
		last++;
	*start = offset - (rva - functions[first].begin);
	*end = offset + (functions[last].end - rva);
	return true;
}

static char *valid_copy(const char *text)
{
	struct buffer copy = { 0 };
	text_put_valid(&copy, text, MAX_NAME_SIZE);
	return buffer_string(&copy);
}

static bool resolve_entry(const struct r2r_image *image, r2r_entry entry, struct r2r_instantiation *ret)
{
	if (!(entry & R2R_ENTRY_INSTANTIATION)) {
		*ret = (struct r2r_instantiation){ .metadata = image->metadata, .method = { CLI_METHOD_DEF, entry } };
		return true;
	}
	struct cursor c = cursor_at(pe_bytes(&image->instantiations), entry & ~R2R_ENTRY_INSTANTIATION);
	return r2r_instantiation_parse(&c, image->metadata, ret) && ret->metadata;
}

bool r2r_name_method(const struct r2r_image *image, uint64_t start, struct method_name *ret)
{
	uint32_t rva;
	size_t index;
	struct r2r_instantiation found;
	struct cli_method method;
	if (!find_function(image, start, &rva, &index) || !resolve_entry(image, image->entries[index], &found) ||
	    !cli_method_get(found.metadata, found.method, &method))
		return false;

	CLEANUP(buffer_free) struct buffer type = { 0 };
	if (found.owner.left)
		cli_put_type(&type, found.metadata, &found.owner);
	else
		cli_put_type_name(&type, found.metadata, method.owner);
	CLEANUP(buffer_free) struct buffer signature = { 0 };
	cli_put_method_signature(&signature, found.metadata, &method.signature);
	*ret = (struct method_name){
		.assembly = valid_copy(cli_assembly_name(found.metadata)),
		.type = valid_copy(buffer_string(&type)),
		.name = valid_copy(method.name),
		.signature = valid_copy(method.signature.overrun ? "" : buffer_string(&signature)),
		.token = found.method.table == CLI_METHOD_DEF ? CLI_METHOD_DEF << 24 | found.method.row : 0,
	};
	return true;
}
