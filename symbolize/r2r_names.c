#include "symbolize/r2r_names.h"

#include "base/text.h"
#include "symbolize/r2r_entry_points.h"

#define MAX_NAME_SIZE 4096

struct r2r_names {
	const struct r2r_image *image;
	r2r_entry *entries; // One for each of the image's functions.
	struct buffer instantiations;
	struct r2r_modules modules;
};

struct r2r_names *r2r_names_create(const struct r2r_image *image, const struct pe_file *pe,
				   const struct r2r_place *place)
{
	struct r2r_names *names = xcalloc(1, sizeof(*names));
	names->image = image;
	names->entries = xcalloc(image->function_count, sizeof(*names->entries));
	r2r_modules_read(&names->modules, pe, &image->directory, place);
	CLEANUP(buffer_free) struct buffer methods = { 0 };
	for (uint32_t i = 0; i < names->modules.count; i++)
		if (pe_file_read(pe, names->modules.items[i].methods, &methods))
			r2r_mark_methods(pe_bytes(&methods), i, names->entries, image->function_count);
	if (pe_file_read(pe, image->directory.instantiations, &names->instantiations))
		r2r_mark_instantiations(pe_bytes(&names->instantiations), names->entries, image->function_count);
	return names;
}

void r2r_names_destroy(struct r2r_names *names)
{
	if (!names)
		return;
	free(names->entries);
	buffer_free(&names->instantiations);
	r2r_modules_free(&names->modules);
	free(names);
}

size_t r2r_names_missing_count(const struct r2r_names *names)
{
	return names->modules.missing_count;
}

static bool find_function(const struct r2r_names *names, uint64_t offset, uint32_t *rva, size_t *index)
{
	if (!pe_rva_of_offset(&names->image->layout, offset, rva))
		return false;
	const struct runtime_function *function = r2r_image_function_at(names->image, *rva);
	if (function)
		*index = function - names->image->functions;
	return function;
}

bool r2r_find_method(const struct r2r_names *names, uint64_t offset, uint64_t *start, uint64_t *end)
{
	uint32_t rva;
	size_t first;
	if (!find_function(names, offset, &rva, &first))
		return false;
	// Handlers follow their method without a gap. Other functions that no table names are the compiler's own.
	const struct runtime_function *functions = names->image->functions;
	size_t last = first;
	for (; names->entries[first] == R2R_ENTRY_NONE; first--)
		if (!first || functions[first - 1].end != functions[first].begin)
			return false;
	while (last + 1 < names->image->function_count && names->entries[last + 1] == R2R_ENTRY_NONE &&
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

// Code that was compiled in from another assembly has its tokens in the manifest. There a type's module is the core
// library's name, or "#:" and a module's number.
static const char *assembly_of(const struct r2r_modules *modules, const struct cli_metadata *metadata,
			       struct cli_token type)
{
	if (metadata != modules->manifest)
		return cli_assembly_name(metadata);
	const char *scope = cli_type_module_name(metadata, type);
	return text_starts_with(scope, "#:") ? r2r_modules_name(modules, strtoul(scope + 2, NULL, 10)) : scope;
}

const struct r2r_module *r2r_name_method(const struct r2r_names *names, uint64_t start, struct method_name *ret)
{
	uint32_t rva;
	size_t index;
	if (!find_function(names, start, &rva, &index))
		return NULL;
	r2r_entry entry = names->entries[index];
	struct r2r_instantiation found = { 0 };
	if (entry & R2R_ENTRY_INSTANTIATION) {
		struct cursor c = cursor_at(pe_bytes(&names->instantiations), entry & ~R2R_ENTRY_INSTANTIATION);
		if (!r2r_instantiation_parse(&c, &names->modules, &found))
			return NULL;
	} else {
		found.module = r2r_modules_get(&names->modules, entry >> R2R_ENTRY_MODULE_SHIFT);
		found.method = (struct cli_token){ CLI_METHOD_DEF, (uint32_t)entry };
	}
	struct cli_method method;
	if (!found.module || !cli_method_get(found.module->metadata, found.method, &method))
		return NULL;

	CLEANUP(buffer_free) struct buffer type = { 0 };
	if (found.owner.left)
		cli_put_type(&type, &names->modules, found.context, &found.owner);
	else
		cli_put_type_name(&type, found.module->metadata, method.owner);
	CLEANUP(buffer_free) struct buffer signature = { 0 };
	cli_put_method_signature(&signature, found.module->metadata, &method.signature);
	*ret = (struct method_name){
		.assembly = valid_copy(assembly_of(&names->modules, found.module->metadata, method.owner)),
		.type = valid_copy(buffer_string(&type)),
		.name = valid_copy(method.name),
		.signature = valid_copy(method.signature.overrun ? "" : buffer_string(&signature)),
		.token = found.method.table == CLI_METHOD_DEF ? CLI_METHOD_DEF << 24 | found.method.row : 0,
	};
	return found.module;
}
