#include "process/code_names.h"

#include <malloc.h>
#include <string.h>
#include <xxhash.h>

#include "base/alloc.h"
#include "base/memory_budget.h"

#define INVENTED_MODULE_ID (UINT64_C(0xfe) << 48)
#define MAX_GENERATED_BYTES (128 << 20)
#define TREE_NODE_SIZE 40 // And of any other small allocation.
#define MAX_NAMELESS 30000
#define MAX_SUCCESSORS 30000
#define MAX_SYMBOLS 200000
#define MAX_REGIONS 8192

struct assembly *code_names_assembly(struct code_names *names, uint64_t id)
{
	struct assembly *assembly = map_get(&names->assemblies, id);
	if (!assembly) {
		assembly = xmalloc(sizeof(*assembly));
		*assembly = (struct assembly){ .references = 1, .id = id };
		map_put(&names->assemblies, id, assembly);
	}
	return assembly;
}

struct assembly *code_names_renew_assembly(struct code_names *names, uint64_t id)
{
	assembly_unref(map_remove(&names->assemblies, id));
	struct assembly *assembly = code_names_assembly(names, id);
	assembly->id = INVENTED_MODULE_ID | ++names->renewal_count;
	return assembly;
}

struct assembly *code_names_assembly_named(struct code_names *names, const char *name, const char *path)
{
	const char *key = path ?: name; // Two versions of an assembly can be loaded at once.
	struct assembly *assembly =
		code_names_assembly(names, INVENTED_MODULE_ID | XXH3_64bits(key, strlen(key)) >> 16);
	if (!assembly->path)
		assembly->path = path ? xstrdup(path) : xasprintf("%s.dll", name);
	return assembly;
}

bool assembly_has_runtime_id(const struct assembly *assembly)
{
	return (assembly->id & INVENTED_MODULE_ID) != INVENTED_MODULE_ID;
}

static bool has_method_id(const void *symbol, const void *id)
{
	return ((const struct symbol *)symbol)->method_id == *(const uint64_t *)id;
}

const struct symbol *code_names_find_method(const struct code_names *names, uint64_t method_id)
{
	return ranges_search(&names->generated, has_method_id, &method_id);
}

static void discard(struct code_names *names, struct symbol *symbol)
{
	il_maps_release(&names->il_maps, symbol);
	symbol->stale = true;
	names->version += symbol->in_stacks;
	symbol_unref(symbol);
}

static size_t cost_of(struct symbol *symbol)
{
	return malloc_usable_size(symbol) + TREE_NODE_SIZE +
	       (symbol->region ? malloc_usable_size(symbol->region) + TREE_NODE_SIZE : 0);
}

static void release_generated(struct code_names *names, struct symbol *symbol)
{
	names->generated_bytes -= cost_of(symbol);
	*names->total_bytes -= cost_of(symbol);
	discard(names, symbol);
}

static bool is_same_code(const struct symbol *a, const struct symbol *b)
{
	return a->range.start == b->range.start && a->range.end == b->range.end && a->method_id == b->method_id &&
	       a->name && b->name && strcmp(a->name, b->name) == 0 && strcmp(a->type ?: "", b->type ?: "") == 0;
}

bool code_names_add_generated(struct code_names *names, struct symbol *symbol)
{
	struct symbol *old = ranges_find(&names->generated, symbol->range.start, symbol->range.end);
	if (old && is_same_code(old, symbol)) { // A rundown lists what load events have told already.
		discard(names, symbol);
		return true;
	}
	while ((old = ranges_take(&names->generated, symbol->range.start, symbol->range.end)))
		release_generated(names, old);
	if (symbol->name && (names->generated_bytes > MAX_GENERATED_BYTES ||
			     !memory_share_holds(MEMORY_GENERATED_NAMES, *names->total_bytes))) {
		discard(names, symbol);
		return false;
	}
	if (!symbol->name)
		*ARRAY_PUSH(names->nameless, names->nameless_count, names->nameless_capacity) = symbol->range.start;
	names->generated_bytes += cost_of(symbol);
	*names->total_bytes += cost_of(symbol);
	ranges_add(&names->generated, &symbol->range);
	return true;
}

bool code_names_settle(struct code_names *names, uint64_t time_ns)
{
	if (names->successor_count && time_ns < names->successors[names->successor_count - 1]->listed_ns)
		return false;
	for (size_t i = 0; i < names->successor_count; i++)
		code_names_add_generated(names, names->successors[i]);
	names->successor_count = 0;
	ranges_clear(&names->disputed, free);
	return true;
}

static void widen(struct range *range, const struct range *other)
{
	*range = (struct range){ MIN(range->start, other->start), MAX(range->end, other->end) };
}

bool code_names_add_listed(struct code_names *names, struct symbol *symbol, uint64_t time_ns)
{
	// So many come only from a long history, most of which lies before the recording.
	code_names_settle(names, names->successor_count < MAX_SUCCESSORS ? time_ns : UINT64_MAX);
	struct range range = symbol->range;
	bool is_disputed = ranges_find(&names->disputed, range.start, range.end);
	struct symbol *old = ranges_find(&names->generated, range.start, range.end);
	if (!is_disputed && (!old || is_same_code(old, symbol)))
		return code_names_add_generated(names, symbol);
	while ((old = ranges_take(&names->generated, symbol->range.start, symbol->range.end))) {
		is_disputed |= old->name && old->listed_ns;
		widen(&range, &old->range);
		release_generated(names, old);
	}
	if (!is_disputed)
		return code_names_add_generated(names, symbol);
	for (struct range *other; (other = ranges_take(&names->disputed, range.start, range.end)); free(other))
		widen(&range, other);
	ranges_add(&names->disputed, xmemdup(&range, sizeof(range)));
	*ARRAY_PUSH(names->successors, names->successor_count, names->successor_capacity) = symbol;
	return true;
}

void code_names_remove_generated(struct code_names *names, struct unloaded_method unloaded)
{
	const struct symbol *old = ranges_find(&names->generated, unloaded.start, unloaded.start + 1);
	if (old && old->method_id == unloaded.id)
		release_generated(names, ranges_take(&names->generated, old->range.start, old->range.end));
}

static void forget_file_symbols(struct code_names *names)
{
	struct symbol *symbol;
	MAP_FOR_EACH(symbol, &names->symbols) {
		symbol->stale = true;
		names->version += symbol->in_stacks;
		symbol_unref(symbol);
	}
	struct region *region;
	MAP_FOR_EACH(region, &names->regions)
		region_unref(region);
	map_free(&names->symbols);
	map_free(&names->regions);
}

static void forget_unused_assemblies(struct code_names *names)
{
	struct map kept = { 0 };
	struct assembly *assembly;
	MAP_FOR_EACH(assembly, &names->assemblies) {
		if (assembly->references > 1)
			map_put(&kept, MAP_KEY(assembly, &names->assemblies), assembly);
		else
			assembly_unref(assembly);
	}
	map_free(&names->assemblies);
	names->assemblies = kept;
}

static void forget_nameless(struct code_names *names)
{
	while (names->nameless_count) {
		uint64_t address = names->nameless[--names->nameless_count];
		const struct symbol *symbol = ranges_find(&names->generated, address, address + 1);
		if (symbol && !symbol->name)
			release_generated(names, ranges_take(&names->generated, address, address + 1));
	}
}

bool code_names_sweep(struct code_names *names)
{
	if (names->nameless_count > MAX_NAMELESS)
		forget_nameless(names);
	if (names->symbols.count > MAX_SYMBOLS || names->regions.count > MAX_REGIONS)
		forget_file_symbols(names);
	if (names->assemblies.count > MAX_REGIONS)
		forget_unused_assemblies(names);
	bool has_stale = names->swept_version != names->version;
	names->swept_version = names->version;
	return has_stale;
}

static void release_symbol(void *symbol)
{
	((struct symbol *)symbol)->stale = true;
	symbol_unref(symbol);
}

void code_names_free(struct code_names *names)
{
	code_names_settle(names, UINT64_MAX);
	free(names->successors);
	il_maps_free(&names->il_maps);
	ranges_clear(&names->generated, release_symbol);
	forget_file_symbols(names);
	struct assembly *assembly;
	MAP_FOR_EACH(assembly, &names->assemblies)
		assembly_unref(assembly);
	map_free(&names->assemblies);
	free(names->nameless);
	*names->total_bytes -= names->generated_bytes;
	*names = (struct code_names){ .total_bytes = names->total_bytes, .version = names->version + 1 };
}
