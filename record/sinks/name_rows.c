#include "record/sinks/name_rows.h"

#include "nettrace-writer/universal.h"

#define MOST_FIXED_SIZE 256 // Of the rows for one symbol, region or assembly, without their texts.

static void put_region(struct rows *rows, struct region *region)
{
	region->written.id = ++rows->last_name_id;
	if (region->build_id) {
		universal_put_elf_metadata(&rows->payload, region->written.id, region->build_id, region->segment.vaddr,
					   region->segment.offset);
		rows_put(rows, &universal_mapping_metadata, 0);
	}
	universal_put_mapping(&rows->payload, region->written.id, region->range.start + region->shift,
			      region->range.end + region->shift, region->file_offset, region->path,
			      region->build_id ? region->written.id : 0);
	rows_put(rows, &universal_mapping, 0);
}

static void put_assembly(struct rows *rows, const struct assembly *assembly, const char *path)
{
	struct rundown_module module = {
		.id = assembly->id, .path = path, .pdb_age = assembly->pdb_age, .pdb_path = assembly->pdb_path
	};
	memcpy(module.pdb_signature, assembly->pdb_signature, GUID_SIZE);
	rundown_put_module(&rows->payload, &module);
	rows_put(rows, &rundown_module_schema, 0);
}

static void put_method(struct rows *rows, const struct symbol *symbol)
{
	if (is_new(&symbol->assembly->written, rows->mark))
		put_assembly(rows, symbol->assembly, symbol_module_path(symbol));
	// TraceEvent pairs maps and methods by id alone, and a method's tiers share the runtime's. No two share a
	// start.
	uint64_t start = symbol->range.start + symbol->shift;
	if (symbol->il_map) {
		rundown_put_il_map(&rows->payload, start, symbol->il_map->offsets, symbol->il_map->count);
		rows_put(rows, &rundown_il_map_schema, 0);
	}
	struct rundown_method method = {
		.id = start,
		.module_id = symbol->assembly->id,
		.start = start,
		.size = symbol->range.end - symbol->range.start,
		.token = symbol->token,
		.flags = symbol->flags,
		.type = symbol->type,
		.name = symbol->name,
		.signature = symbol->signature,
	};
	rundown_put_method(&rows->payload, &method);
	rows_put(rows, &rundown_method_schema, 0);
}

void name_rows_put(struct rows *rows, const struct symbol *symbol)
{
	if (symbol->assembly) {
		put_method(rows, symbol);
		return;
	}
	if (is_new(&symbol->region->written, rows->mark))
		put_region(rows, symbol->region);
	if (!symbol->name)
		return;
	universal_put_symbol(&rows->payload, ++rows->last_name_id, symbol->region->written.id,
			     symbol->range.start + symbol->shift, symbol->range.end + symbol->shift, symbol->name);
	rows_put(rows, &universal_symbol, 0);
}

static size_t most_symbol_size(const struct symbol *symbol)
{
	return MOST_FIXED_SIZE + most_text_size(symbol->name) + most_text_size(symbol->type) +
	       most_text_size(symbol->signature) + (symbol->il_map ? symbol->il_map->count * IL_MAP_ENTRY_SIZE : 0);
}

static size_t most_module_size(const struct symbol *symbol)
{
	return MOST_FIXED_SIZE + most_text_size(symbol_module_path(symbol)) +
	       most_text_size(symbol->assembly ? symbol->assembly->pdb_path : symbol->region->build_id);
}

// A run of frames in one function or module counts that once.
size_t name_rows_most_size(const struct rows *rows, const struct stack *stack)
{
	size_t size = 0;
	const struct symbol *counted = NULL;
	const struct written *counted_module = NULL;
	for (size_t i = 0; i < stack->count; i++) {
		const struct symbol *symbol = stack_frame(stack, i)->symbol;
		if (symbol == counted || symbol->written.output == rows->mark)
			continue;
		const struct written *module = symbol->assembly ? &symbol->assembly->written : &symbol->region->written;
		if (module != counted_module && module->output != rows->mark)
			size += most_module_size(symbol);
		size += most_symbol_size(symbol);
		counted = symbol;
		counted_module = module;
	}
	return size;
}
