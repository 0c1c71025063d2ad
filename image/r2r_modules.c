#include "image/r2r_modules.h"

#include "image/assembly_file.h"

#define CORE_LIBRARY "System.Private.CoreLib"
#define BASE_FRAMEWORK "/Microsoft.NETCore.App/"
#define WEB_FRAMEWORK "/Microsoft.AspNetCore.App/"
#define FIRST_WITH_MANIFEST_MODULE (6 << 16 | 3) // From this version of the format on, the manifest has a number.
#define MAX_REFERENCES 4096
#define MAX_READ_IN_ALL (512 << 20) // Components may all be made to point at the same large tables.

struct module_search {
	const struct r2r_place *place;
	bool is_bundled, has_tried_bundle;
	struct bundle bundle;
	int64_t budget;
};

static void module_search_free(struct module_search *search)
{
	bundle_free(&search->bundle);
}

static void describe_module(struct r2r_module *module, const struct pe_file *pe, struct cli_metadata *metadata,
			    const char *path)
{
	module->metadata = metadata;
	module->path = path ? xstrdup(path) : NULL;
	module->pdb = xmalloc(sizeof(*module->pdb));
	pe_debug_read(pe, module->pdb);
}

// A deployment may have replaced the file since the image was mapped, so one of its own must have the right id.
static void try_file(struct module_search *search, const char *path, const uint8_t *mvid, struct r2r_module *module)
{
	CLEANUP(assembly_file_close) struct assembly_file file = { 0 };
	if (module->metadata || !assembly_file_open(search->place->root_fd, path, &file))
		return;
	struct pe_range range = r2r_find_metadata(&file.pe);
	struct cli_metadata *metadata = cli_metadata_create(&file.pe, range);
	search->budget -= range.size;
	if (metadata && cli_module_has_id(metadata, mvid))
		describe_module(module, &file.pe, metadata, path);
	else
		cli_metadata_destroy(metadata);
}

static void find_module(struct module_search *search, const char *name, const uint8_t *mvid, struct r2r_module *module)
{
	if (search->is_bundled && !search->has_tried_bundle)
		bundle_read(search->place->fd, &search->bundle);
	search->has_tried_bundle = true;
	CLEANUP(freep) char *file_name = xasprintf("%s.dll", name);
	struct bundle_file bundled;
	if (bundle_find_file(&search->bundle, file_name, &bundled)) {
		CLEANUP(assembly_file_close) struct assembly_file file = { 0 };
		search->budget -= bundled.compressed_size ? MIN(bundled.size, MAX_READ_IN_ALL) : 0;
		if (!assembly_file_open_bundled(search->place->fd, &bundled, &file))
			return;
		struct pe_range range = r2r_find_metadata(&file.pe);
		struct cli_metadata *metadata = cli_metadata_create(&file.pe, range);
		search->budget -= range.size;
		if (metadata)
			describe_module(module, &file.pe, metadata, NULL);
		return;
	}
	const char *image = search->place->path;
	if (search->place->root_fd < 0 || strchr(name, '/'))
		return;
	CLEANUP(freep) char *beside = xasprintf("%.*s%s", (int)(basename(image) - image), image, file_name);
	try_file(search, beside, mvid, module);

	// The composite image of Microsoft's container images lies in one framework's folder, and serves both.
	const char *framework = strstr(beside, BASE_FRAMEWORK);
	if (framework) {
		CLEANUP(freep)
		char *in_other = xasprintf("%.*s" WEB_FRAMEWORK "%s", (int)(framework - beside), beside,
					   framework + strlen(BASE_FRAMEWORK));
		try_file(search, in_other, mvid, module);
	}
}

// The manifest gives an id to each assembly that was compiled together with the image, so that signatures may use its
// tokens. In a composite image the first are the components, whose code it holds.
static void read_references(struct r2r_modules *modules, const struct pe_file *pe,
			    const struct r2r_directory *directory, const struct r2r_place *place)
{
	static const uint8_t no_id[GUID_SIZE];
	CLEANUP(module_search_free)
	struct module_search search = { .place = place, .is_bundled = pe->image_offset, .budget = MAX_READ_IN_ALL };
	CLEANUP(buffer_free) struct buffer ids = { 0 };
	pe_file_read(pe, directory->module_ids, &ids);
	struct cursor next_id = pe_bytes(&ids);
	const struct cli_metadata *own = modules->items[0].metadata;
	modules->missing_count = r2r_component_count(directory);
	for (uint32_t i = 0; modules->first_reference + i < modules->count; i++) {
		struct r2r_module *module = &modules->items[modules->first_reference + i];
		const char *name = r2r_modules_name(modules, modules->first_reference + i);
		const uint8_t *mvid = cursor_take(&next_id, GUID_SIZE, 1);
		bool is_component = i < r2r_component_count(directory);
		// .NET 6 lists an image's own assembly too.
		if (search.budget > 0 && mvid && memcmp(mvid, no_id, GUID_SIZE) != 0 &&
		    !(own && cli_module_has_id(own, mvid)))
			find_module(&search, name, mvid, module);
		modules->missing_count -= is_component && module->metadata;
		// Even without their names, its methods must not be taken for the handlers of others.
		if (is_component && search.budget > 0)
			module->methods = r2r_component_methods(pe, directory, i);
		search.budget -= module->methods.size;
		if (module->metadata && strcmp(name, CORE_LIBRARY) == 0)
			modules->core = module;
	}
}

void r2r_modules_read(struct r2r_modules *modules, const struct pe_file *pe, const struct r2r_directory *directory,
		      const struct r2r_place *place)
{
	struct cli_metadata *own = cli_metadata_create(pe, directory->metadata);
	*modules = (struct r2r_modules){ .manifest = cli_metadata_create(pe, directory->manifest) };
	uint32_t manifest_number = 1 + (own ? MIN(cli_reference_count(own), MAX_REFERENCES) : 0);
	bool manifest_is_numbered = directory->version >= FIRST_WITH_MANIFEST_MODULE;
	modules->first_reference = manifest_number + manifest_is_numbered;
	modules->count = modules->first_reference +
			 (modules->manifest ? MIN(cli_reference_count(modules->manifest), MAX_REFERENCES) : 0);
	modules->items = xcalloc(modules->count, sizeof(*modules->items));
	if (own) {
		describe_module(&modules->items[0], pe, own, pe->image_offset ? NULL : place->path);
		modules->items[0].methods = directory->methods;
	}
	if (manifest_is_numbered)
		modules->items[manifest_number].metadata = modules->manifest;
	read_references(modules, pe, directory, place);
}

void r2r_modules_free(struct r2r_modules *modules)
{
	for (size_t i = 0; i < modules->count; i++) {
		if (modules->items[i].metadata != modules->manifest)
			cli_metadata_destroy(modules->items[i].metadata);
		free(modules->items[i].path);
		free(modules->items[i].pdb);
	}
	cli_metadata_destroy(modules->manifest);
	free(modules->items);
}

const char *r2r_modules_name(const struct r2r_modules *modules, uint32_t number)
{
	const struct cli_metadata *own = modules->items[0].metadata;
	if (number >= modules->first_reference)
		return modules->manifest ? cli_reference_name(modules->manifest, number - modules->first_reference + 1)
					 : "";
	return !own ? "" : number ? cli_reference_name(own, number) : cli_assembly_name(own);
}

const struct r2r_module *r2r_modules_get(const struct r2r_modules *modules, uint32_t number)
{
	return modules && number < modules->count && modules->items[number].metadata ? &modules->items[number] : NULL;
}

const struct cli_metadata *r2r_modules_metadata(const struct r2r_modules *modules, uint32_t number)
{
	const struct r2r_module *module = r2r_modules_get(modules, number);
	return module ? module->metadata : NULL;
}
