#include "record/sinks/name_rows.h"

#include "events/own_events.h"
#include "nettrace-writer/universal.h"
#include "process/source_lines.h"
#include "record/sinks/line_rows.h"

#define MOST_FIXED_SIZE 256 // Of the rows for one symbol, region or assembly, without their texts.

void name_rows_init(struct name_rows *names)
{
	struct slot_table empty = SLOT_TABLE(struct written_name, NULL);
	*names = (struct name_rows){ empty, empty, empty, 0 };
}

void name_rows_free(struct name_rows *names)
{
	slot_table_free(&names->symbols);
	slot_table_free(&names->regions);
	slot_table_free(&names->assemblies);
}

static const struct written_name *put_region(struct name_rows *names, struct rows *rows, struct address_claims *claims,
					     struct region *region)
{
	struct written_name *written = slot_table_add(&names->regions, region_slot(region));
	written->id = ++names->last_id;
	written->shift = claims ? address_claims_add(claims, region->range) : 0;
	if (region->build_id) {
		universal_put_elf_metadata(&rows->payload, written->id, region->build_id, region->segment.vaddr,
					   region->segment.offset);
		rows_put(rows, &universal_mapping_metadata, 0);
	}
	universal_put_mapping(&rows->payload, written->id, region->range.start + written->shift,
			      region->range.end + written->shift, region->file_offset, region->path,
			      region->build_id ? written->id : 0);
	rows_put(rows, &universal_mapping, 0);
	return written;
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

static void put_method(struct rows *rows, const struct symbol *symbol, uint64_t shift)
{
	// TraceEvent pairs maps and methods by id alone, and a method's tiers share the runtime's. No two share a
	// start.
	uint64_t start = symbol->range.start + shift;
	uint32_t token = line_rows_put_il_map(rows, symbol, start);
	struct rundown_method method = {
		.id = start,
		.module_id = symbol->assembly->id,
		.start = start,
		.size = symbol->range.end - symbol->range.start,
		.token = token,
		.flags = symbol->flags,
		.type = symbol->type,
		.name = symbol->name,
		.signature = symbol->signature,
	};
	rundown_put_method(&rows->payload, &method);
	rows_put(rows, &rundown_method_schema, 0);
	line_rows_put_method(rows, symbol, start);
}

// Lines come after the name only if a job was too slow.
static void put_managed(struct name_rows *names, struct rows *rows, struct address_claims *claims,
			struct symbol *symbol)
{
	struct assembly *assembly = symbol->assembly;
	struct written_name *module = slot_table_find(&names->assemblies, assembly->slot);
	if (!module) {
		module = slot_table_add(&names->assemblies, assembly_slot(assembly));
		module->awaits_lines = true;
		put_assembly(rows, assembly, symbol_module_path(symbol));
	}
	if (module->awaits_lines && assembly->pdb_state != PDB_NOT_SOUGHT) {
		module->awaits_lines = false;
		line_rows_put_assembly(rows, assembly);
	}
	struct written_name *written = slot_table_find(&names->symbols, symbol->slot);
	if (!written) {
		written = slot_table_add(&names->symbols, symbol_slot(symbol));
		written->shift = claims ? address_claims_add(claims, symbol->range) : 0;
		put_method(rows, symbol, written->shift);
	} else if (!source_lines_are_due(symbol)) {
		line_rows_put_method(rows, symbol, symbol->range.start + written->shift);
	}
	written->awaits_lines = source_lines_are_due(symbol);
}

void name_rows_put(struct name_rows *names, struct rows *rows, struct address_claims *claims, struct symbol *symbol)
{
	if (symbol->assembly) {
		put_managed(names, rows, claims, symbol);
		return;
	}
	struct written_name *written = slot_table_add(&names->symbols, symbol_slot(symbol));
	const struct written_name *region = slot_table_find(&names->regions, symbol->region->slot);
	if (!region)
		region = put_region(names, rows, claims, symbol->region);
	written->shift = region->shift;
	if (symbol->name) {
		universal_put_symbol(&rows->payload, ++names->last_id, region->id, symbol->range.start + region->shift,
				     symbol->range.end + region->shift, symbol->name);
		rows_put(rows, &universal_symbol, 0);
	} else if (symbol->is_unnamed_function) {
		buffer_u64(&rows->payload, region->id);
		buffer_u64(&rows->payload, symbol->range.start + region->shift);
		buffer_u32(&rows->payload, symbol->range.end - symbol->range.start);
		rows_put(rows, &own_unnamed_function, 0);
	}
}

static size_t most_symbol_size(const struct symbol *symbol)
{
	return MOST_FIXED_SIZE + most_text_size(symbol->name) + most_text_size(symbol->type) +
	       most_text_size(symbol->signature) + line_rows_most_size(symbol);
}

static size_t most_module_size(const struct symbol *symbol)
{
	const struct assembly *assembly = symbol->assembly;
	return MOST_FIXED_SIZE + most_text_size(symbol_module_path(symbol)) +
	       (assembly ? most_text_size(assembly->pdb_path) + most_text_size(assembly->pdb_detail) +
				   most_text_size(assembly->pdb_checksum)
			 : most_text_size(symbol->region->build_id));
}

// A run of frames in one function or module counts that once.
size_t name_rows_most_size(const struct name_rows *names, const struct stack *stack)
{
	size_t size = 0;
	const struct symbol *counted = NULL;
	const struct slot *counted_module = NULL;
	struct frame_reader frames = { .stack = stack };
	for (const struct stack_frame *frame; (frame = stack_next_frame(&frames));) {
		const struct symbol *symbol = frame->symbol;
		const struct written_name *written = slot_table_find(&names->symbols, symbol->slot);
		if (symbol == counted || (written && !written->awaits_lines))
			continue;
		const struct slot *module = symbol->assembly ? &symbol->assembly->slot : &symbol->region->slot;
		if (module != counted_module &&
		    !slot_table_find(symbol->assembly ? &names->assemblies : &names->regions, *module))
			size += most_module_size(symbol);
		size += most_symbol_size(symbol);
		counted = symbol;
		counted_module = module;
	}
	return size;
}
