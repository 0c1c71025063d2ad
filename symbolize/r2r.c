#include "symbolize/r2r.h"

#include <inttypes.h>

#include "base/text.h"
#include "image/bundle.h"
#include "image/r2r_directory.h"
#include "symbolize/r2r_entry_points.h"
#include "symbolize/r2r_functions.h"

#define MAX_NAME_SIZE 4096
#define CORE_LIBRARY "System.Private.CoreLib"
#define FIRST_WITH_MANIFEST_MODULE (6 << 16 | 3)
#define MAX_REFERENCES 4096
#define MAX_COMPOSITE_READ (256 << 20) // Components may all be made to point at the same large tables.

struct r2r_image {
	struct pe_layout layout;
	struct r2r_functions functions;
	// The rest is missing from an image that can be unwound but not named.
	r2r_entry *entries; // One for each function.
	struct buffer instantiations;
	struct cli_modules modules;
};

void r2r_destroy(struct r2r_image *image)
{
	if (!image)
		return;
	r2r_functions_free(&image->functions);
	free(image->entries);
	buffer_free(&image->instantiations);
	for (size_t i = 0; i < image->modules.count; i++)
		cli_metadata_destroy(image->modules.items[i]);
	free(image->modules.items);
	free(image);
}

DEFINE_CLEANUP(struct r2r_image, r2r_destroy)

static void mark_methods(struct r2r_image *image, const struct pe_file *pe, struct pe_range table, uint32_t module)
{
	CLEANUP(buffer_free) struct buffer methods = { 0 };
	if (pe_file_read(pe, table, &methods))
		r2r_mark_methods(pe_bytes(&methods), module, image->entries, image->functions.count);
}

// A composite image holds the code of many assemblies. Their metadata is at hand where they share its bundle.
static void read_components(struct r2r_image *image, const struct pe_file *pe, const struct r2r_directory *directory,
			    const struct cli_metadata *manifest, uint32_t first_module)
{
	CLEANUP(bundle_free) struct bundle bundle = { 0 };
	if (!manifest || !bundle_read(pe->fd, pe->file_size, &bundle))
		return;
	int64_t budget = MIN(pe->file_size, MAX_COMPOSITE_READ);
	for (uint32_t i = 0; i < r2r_component_count(directory) && budget > 0; i++) {
		const char *name = cli_reference_name(manifest, i + 1);
		uint64_t offset;
		struct pe_file assembly;
		if (!bundle_find_assembly(&bundle, name, &offset) || !pe_file_open_beside(pe, offset, &assembly))
			continue;
		struct pe_range metadata = r2r_find_metadata(&assembly);
		struct pe_range methods = r2r_component_methods(pe, directory, i);
		budget -= (int64_t)metadata.size + methods.size;
		image->modules.items[first_module + i] = cli_metadata_create(&assembly, metadata);
		if (strcmp(name, CORE_LIBRARY) == 0)
			image->modules.core = image->modules.items[first_module + i];
		mark_methods(image, pe, methods, first_module + i);
	}
}

// Signatures number modules so: the image's own, its references, its manifest, and the manifest's references.
static void read_names(struct r2r_image *image, const struct pe_file *pe, const struct r2r_directory *directory)
{
	struct cli_metadata *own = cli_metadata_create(pe, directory->metadata);
	struct cli_metadata *manifest = cli_metadata_create(pe, directory->manifest);
	uint32_t manifest_module = 1 + (own ? MIN(cli_reference_count(own), MAX_REFERENCES) : 0);
	bool is_numbered = directory->version >= FIRST_WITH_MANIFEST_MODULE;
	uint32_t first_component = manifest_module + is_numbered;
	image->modules.count = first_component + r2r_component_count(directory);
	image->modules.items = xcalloc(image->modules.count, sizeof(*image->modules.items));
	image->modules.items[0] = own;
	image->entries = xcalloc(image->functions.count, sizeof(*image->entries));
	if (own)
		mark_methods(image, pe, directory->methods, 0);
	else
		read_components(image, pe, directory, manifest, first_component);
	if (is_numbered)
		image->modules.items[manifest_module] = manifest;
	else
		cli_metadata_destroy(manifest);
	if (pe_file_read(pe, directory->instantiations, &image->instantiations))
		r2r_mark_instantiations(pe_bytes(&image->instantiations), image->entries, image->functions.count);
}

int r2r_create(int fd, uint64_t mapping_offset, struct r2r_image **ret, struct error *err)
{
	struct pe_file pe;
	struct r2r_directory directory;
	if (!pe_file_find(fd, mapping_offset, &pe) || !r2r_directory_read(&pe, &directory))
		return error_say(err, ERROR_INPUT, -ENOEXEC, "no ReadyToRun code at offset %" PRIu64, mapping_offset);
	CLEANUP(r2r_destroyp) struct r2r_image *image = xcalloc(1, sizeof(*image));
	image->layout = pe.layout;
	if (!r2r_functions_read(&image->functions, &pe, directory.functions))
		return error_say(err, ERROR_INPUT, -EBADMSG,
				 "the ReadyToRun image is damaged, too large, or for another system");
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
		*ret = (struct r2r_instantiation){ .metadata =
							   cli_module(&image->modules, entry >> R2R_ENTRY_MODULE_SHIFT),
						   .method = { CLI_METHOD_DEF, (uint32_t)entry } };
		return ret->metadata;
	}
	struct cursor c = cursor_at(pe_bytes(&image->instantiations), entry & ~R2R_ENTRY_INSTANTIATION);
	return r2r_instantiation_parse(&c, &image->modules, ret) && ret->metadata;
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
		cli_put_type(&type, &image->modules, found.context, &found.owner);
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
