#include "image/r2r_modules.h"

#include "image/bundle.h"

#define CORE_LIBRARY "System.Private.CoreLib"
#define FIRST_WITH_MANIFEST_MODULE (6 << 16 | 3) // From this version of the format on, the manifest has a number.
#define MAX_REFERENCES 4096
#define MAX_COMPOSITE_READ (256 << 20) // Components may all be made to point at the same large tables.

// A composite image holds the code of many assemblies. Their metadata can be found only if they share its bundle.
static void read_components(struct r2r_modules *modules, const struct pe_file *pe,
			    const struct r2r_directory *directory, const struct cli_metadata *manifest,
			    uint32_t first_component)
{
	CLEANUP(bundle_free) struct bundle bundle = { 0 };
	if (!manifest || !bundle_read(pe->fd, pe->file_size, &bundle))
		return;
	int64_t budget = MIN(pe->file_size, MAX_COMPOSITE_READ);
	for (uint32_t i = 0; i < r2r_component_count(directory) && budget > 0; i++) {
		const char *name = cli_reference_name(manifest, i + 1);
		uint64_t offset;
		struct pe_file assembly;
		if (!bundle_find_assembly(&bundle, name, &offset) || !pe_file_open_at(pe, offset, &assembly))
			continue;
		struct r2r_module *module = &modules->items[first_component + i];
		struct pe_range metadata = r2r_find_metadata(&assembly);
		module->methods = r2r_component_methods(pe, directory, i);
		module->metadata = cli_metadata_create(&assembly, metadata);
		budget -= (int64_t)metadata.size + module->methods.size;
		if (strcmp(name, CORE_LIBRARY) == 0)
			modules->core = module->metadata;
	}
}

void r2r_modules_read(struct r2r_modules *modules, const struct pe_file *pe, const struct r2r_directory *directory)
{
	struct cli_metadata *own = cli_metadata_create(pe, directory->metadata);
	struct cli_metadata *manifest = cli_metadata_create(pe, directory->manifest);
	uint32_t manifest_number = 1 + (own ? MIN(cli_reference_count(own), MAX_REFERENCES) : 0);
	bool manifest_is_numbered = directory->version >= FIRST_WITH_MANIFEST_MODULE;
	uint32_t first_component = manifest_number + manifest_is_numbered;
	*modules = (struct r2r_modules){ .count = first_component + r2r_component_count(directory) };
	modules->items = xcalloc(modules->count, sizeof(*modules->items));
	if (own)
		modules->items[0] = (struct r2r_module){ .metadata = own, .methods = directory->methods };
	else
		read_components(modules, pe, directory, manifest, first_component);
	if (manifest_is_numbered)
		modules->items[manifest_number].metadata = manifest;
	else
		cli_metadata_destroy(manifest);
}

void r2r_modules_free(struct r2r_modules *modules)
{
	for (size_t i = 0; i < modules->count; i++)
		cli_metadata_destroy(modules->items[i].metadata);
	free(modules->items);
}

const struct cli_metadata *r2r_modules_metadata(const struct r2r_modules *modules, uint32_t number)
{
	return modules && number < modules->count ? modules->items[number].metadata : NULL;
}
