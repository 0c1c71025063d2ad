#include "process/symbol.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "symbolize/aot_name.h"

static struct slot_pool region_slots, assembly_slots, symbol_slots;

struct region *region_create(struct range range, const char *path)
{
	struct region *region = xmalloc(sizeof(*region));
	*region = (struct region){ .references = 1, .range = range, .path = xstrdup(path) };
	return region;
}

void region_unref(struct region *region)
{
	if (!region || --region->references)
		return;
	slot_pool_release(&region_slots, region->slot);
	free(region->path);
	free(region->build_id);
	free(region);
}

void assembly_unref(struct assembly *assembly)
{
	if (!assembly || --assembly->references)
		return;
	slot_pool_release(&assembly_slots, assembly->slot);
	free(assembly->path);
	free(assembly->pdb_path);
	free(assembly->pdb_detail);
	free(assembly->pdb_checksum);
	free(assembly);
}

static struct symbol *allocate(struct range range, size_t text_size)
{
	struct symbol *symbol = xmalloc(sizeof(*symbol) + text_size);
	*symbol = (struct symbol){ .range = range, .references = 1 };
	return symbol;
}

struct symbol *symbol_create(struct range range, const char *name, struct region *region)
{
	size_t size = name ? strlen(name) + 1 : 0;
	struct symbol *symbol = allocate(range, size);
	symbol->name = name ? memcpy(symbol->text, name, size) : NULL;
	symbol->region = region;
	region->references++;
	return symbol;
}

struct symbol *symbol_create_method(struct range range, struct assembly *assembly, const char *type, const char *name,
				    const char *signature)
{
	size_t type_size = strlen(type) + 1, name_size = strlen(name) + 1, signature_size = strlen(signature) + 1;
	struct symbol *symbol = allocate(range, type_size + name_size + signature_size);
	symbol->type = memcpy(symbol->text, type, type_size);
	symbol->name = memcpy(symbol->text + type_size, name, name_size);
	symbol->signature = memcpy(symbol->text + type_size + name_size, signature, signature_size);
	symbol->assembly = assembly;
	assembly->references++;
	return symbol;
}

struct symbol *symbol_create_alone(struct range range, const char *name, const char *path)
{
	struct region *region = region_create(range, path);
	struct symbol *symbol = symbol_create(range, name, region);
	region_unref(region);
	return symbol;
}

void symbol_destroy(struct symbol *symbol)
{
	region_unref(symbol->region);
	assembly_unref(symbol->assembly);
	slot_pool_release(&symbol_slots, symbol->slot);
	il_map_destroy(symbol->il_map);
	if (symbol->await_sites)
		buffer_free(symbol->await_sites);
	free(symbol->await_sites);
	free(symbol);
}

struct slot region_slot(struct region *region)
{
	return slot_ensure(&region_slots, &region->slot);
}

struct slot assembly_slot(struct assembly *assembly)
{
	return slot_ensure(&assembly_slots, &assembly->slot);
}

struct slot symbol_slot(struct symbol *symbol)
{
	return slot_ensure(&symbol_slots, &symbol->slot);
}

// A rundown lists the modules last, so one that is cut off leaves methods without theirs.
const char *symbol_module_path(const struct symbol *symbol)
{
	return symbol->region ? symbol->region->path : symbol->assembly->path ?: "[unknown assembly]";
}

uint64_t symbol_link_address(const struct symbol *symbol)
{
	const struct region *region = symbol->region;
	return symbol->range.start - region->range.start + region->file_offset - region->segment.offset +
	       region->segment.vaddr;
}

bool symbol_csharp_name(const struct symbol *symbol, struct csharp_name *name)
{
	if (!symbol->assembly) {
		struct cursor assembly;
		const char *method = symbol->name ? aot_name_split(symbol->name, &assembly) : NULL;
		return method && csharp_name_parse(name, method, 0);
	}
	CLEANUP(freep) char *text = xasprintf("%s.%s", symbol->type, symbol->name);
	return csharp_name_parse(name, text, strlen(symbol->type));
}

// The file's name, and for an assembly without its extension.
static struct cursor module_name(const struct symbol *symbol)
{
	const char *module = basename(symbol_module_path(symbol));
	size_t length = strlen(module);
	return cursor_over(module, length > 4 && strcasecmp(module + length - 4, ".dll") == 0 ? length - 4 : length);
}

char *symbol_full_name(const struct symbol *symbol)
{
	struct cursor module = module_name(symbol), assembly;
	int length = module.left;
	if (symbol->assembly)
		return xasprintf("%.*s!%s.%s", length, module.pos, symbol->type, symbol->name);
	if (symbol->is_unnamed_function)
		return xasprintf("%.*s!0x%" PRIx64, length, module.pos, symbol_link_address(symbol));
	const char *method = symbol->name ? aot_name_split(symbol->name, &assembly) : NULL;
	if (method)
		return xasprintf("%.*s!%s", (int)assembly.left, assembly.pos, method);
	return xasprintf("%.*s!%s", length, module.pos, symbol->name ?: "?");
}

char *symbol_describe(const struct symbol *symbol)
{
	CLEANUP(csharp_name_free) struct csharp_name name = { 0 };
	if (!symbol_csharp_name(symbol, &name))
		return symbol_full_name(symbol);
	struct cursor assembly = module_name(symbol);
	if (!symbol->assembly)
		aot_name_split(symbol->name, &assembly);
	CLEANUP(freep) char *assembly_name = xstrndup((const char *)assembly.pos, assembly.left);
	return xasprintf("%s!%s", csharp_module_title(assembly_name), buffer_string(&name.brief));
}
