#include "trace/lines.h"

#include "symbolize/demangle.h"
#include "trace/debug_files.h"
#include "trace/model.h"
#include "trace/scan.h"

#define MAX_PROBES 64

// An assembly, or a mapped file in however many processes.
struct code_module {
	const struct trace_frame *frame; // Of any of its functions.
	struct recorded_pdb *recorded;
	struct debug_file file;
	bool has_app_code, has_lines, was_warned_of;
	// Some of its addresses that could have a line. They tell whether it has any, without a look at them all.
	struct code_site *probes;
	size_t probe_count, probe_capacity;
};

void trace_lines_free(struct trace_lines *lines)
{
	for (size_t i = 0; i < lines->module_count; i++) {
		debug_file_free(&lines->modules[i]->file);
		for (size_t j = 0; j < lines->modules[i]->probe_count; j++)
			method_map_release(lines->modules[i]->probes[j].map);
		free(lines->modules[i]->probes);
		free(lines->modules[i]->recorded);
		free(lines->modules[i]);
	}
	free(lines->modules);
	map_free(&lines->modules_by_identity);
	free(lines->additions.symbols);
	free(lines->additions.lines);
	free(lines->additions.addresses);
	kept_places_free(&lines->kept_places);
	map_free(&lines->added_symbols);
}

// NativeAOT methods are managed code in an ELF file.
static bool is_in_elf_file(const struct trace_location *at)
{
	return at->mapping &&
	       (at->function->kind == FRAME_NATIVE || (at->function->kind == FRAME_MANAGED && at->mapping->build_id));
}

// NULL for code that came from no file.
static struct code_module *module_of(struct trace_lines *lines, const struct code_site *site)
{
	const struct trace_location *at = &site->at;
	const void *identity = at->assembly;
	if (at->mapping && (strchr(at->mapping->path, '/') || at->function->kind == FRAME_KERNEL))
		identity = is_in_elf_file(at) && at->mapping->build_id ? at->mapping->build_id : at->function->module;
	if (!identity)
		return NULL;
	struct code_module *module = map_get(&lines->modules_by_identity, (uintptr_t)identity);
	if (!module) {
		const struct trace_frame *frame = at->function;
		if (frame->kind == FRAME_MANAGED && is_in_elf_file(at))
			frame = intern_function(lines->interned, path_file_name(at->mapping->path), NULL, FRAME_NATIVE);
		module = xmemdup(&(struct code_module){ frame, .file.fd = -1 }, sizeof(*module));
		map_put(&lines->modules_by_identity, (uintptr_t)identity, module);
		*ARRAY_PUSH(lines->modules, lines->module_count, lines->module_capacity) = module;
	}
	module->has_app_code |= at->function->is_app_code;
	const struct recorded_pdb *recorded = at->method && site->maps && !module->recorded
						      ? map_get(&site->maps->pdbs, at->method->module_id)
						      : NULL;
	if (recorded)
		module->recorded =
			xmemdup(&(struct recorded_pdb){ recorded->state, intern_text(lines->interned, recorded->detail),
							intern_text(lines->interned, recorded->checksum) },
				sizeof(*recorded));
	return module;
}

static uint64_t link_address_of(const struct trace_location *at)
{
	const struct trace_mapping *mapping = at->mapping;
	return at->address - mapping->start + mapping->file_offset - mapping->segment_offset + mapping->segment_address;
}

static void add_name(struct trace_lines *lines, struct code_module *module, struct code_site *site)
{
	struct trace_location *at = &site->at;
	const struct symtab *symtab = debug_file_symtab(&module->file, &lines->source, at->mapping);
	uint64_t link_address = link_address_of(at);
	struct symtab_entry entry;
	if (!symtab || !symtab_find(symtab, link_address, &entry))
		return;
	uint64_t key = hash_pair(hash_pair((uintptr_t)site->process, (uintptr_t)at->mapping), entry.start);
	const char *name = map_get(&lines->added_symbols, key);
	if (!name) {
		CLEANUP(freep) char *demangled = demangle(entry.name);
		name = intern_text(lines->interned, demangled);
		map_put(&lines->added_symbols, key, (void *)name);
		struct trace_additions *added = &lines->additions;
		*ARRAY_PUSH(added->symbols, added->symbol_count, added->symbol_capacity) = (struct added_symbol){
			site->process, at->mapping,
			at->address - MIN(link_address - entry.start, at->address - at->mapping->start),
			at->address + MIN(entry.end - link_address, at->mapping->end - at->address) - 1, name
		};
	}
	at->function = intern_symbol(lines->interned, at->function->module, name, FRAME_NATIVE);
}

// Gives the map its lines from a PDB, if the recorder did not.
static void complete_map(struct trace_lines *lines, struct code_module *module, const struct code_site *site,
			 struct method_map *map)
{
	const struct trace_location *at = &site->at;
	const struct recorded_pdb *recorded = module->recorded;
	map->is_completed = true;
	method_map_parse(map, at->method);
	if (!map->map.count || map->map.file_count)
		return;
	const struct portable_pdb *pdb =
		debug_file_pdb(&module->file, &lines->source, at->assembly, recorded ? recorded->checksum : "");
	struct trace_additions *added = &lines->additions;
	if (pdb && portable_pdb_add_lines(pdb, map->token, &map->map) && !lines->is_of_set)
		*ARRAY_PUSH(added->lines, added->lines_count, added->lines_capacity) =
			(struct added_lines){ site->process, at->method, at->assembly, map->token, &map->map };
}

// It tells lambdas apart, so it must be known even where no lines are asked for.
static void find_first_line(struct trace_frame *function, struct method_map *map, const struct trace_method *method)
{
	method_map_parse(map, method);
	for (size_t i = 0; map->map.file_count && i < map->map.count; i++) {
		uint32_t line = map->map.runs[i].line;
		if (line && (!function->first_line || line < function->first_line))
			function->first_line = line;
	}
}

void trace_lines_meet(struct trace_lines *lines, struct code_site *site)
{
	const struct trace_location *at = &site->at;
	struct code_module *module = module_of(lines, site);
	if (!module)
		return;
	if (lines->source.open && !at->function->named && is_in_elf_file(at))
		add_name(lines, module, site);
	struct method_map *map = site->map = at->method ? method_maps_find(site->maps, at->method) : NULL;
	if (map && map->is_own && at->function->role != ASSEMBLY_FRAMEWORK && !at->function->first_line)
		find_first_line(lines->interned->frames[at->function->index], map, at->method);
	if (module->probe_count == MAX_PROBES || (!map && (!is_in_elf_file(at) || site->is_vague)))
		return;
	struct code_site *probe = ARRAY_PUSH(module->probes, module->probe_count, module->probe_capacity);
	*probe = *site;
	probe->maps = NULL;
	if (map)
		map->sharer_count++;
}

static size_t find_managed_place(struct trace_lines *lines, struct code_module *module, const struct code_site *site,
				 struct dwarf_place *place)
{
	struct method_map *map = site->map;
	if (!map)
		return 0;
	if (!map->is_completed)
		complete_map(lines, module, site, map);
	const struct line_run *run = line_map_find(&map->map, site->at.address - site->at.method->start);
	if (!run || !run->line)
		return 0;
	*place = (struct dwarf_place){ .file = map->map.files[run->file],
				       .line = run->line,
				       .extra_lines = run->extra_lines };
	return 1;
}

static size_t find_native_places(struct trace_lines *lines, struct code_module *module, const struct trace_location *at,
				 struct dwarf_place places[DWARF_MAX_PLACES])
{
	uint64_t address = link_address_of(at);
	return kept_places_find(&lines->kept_places, at->mapping->build_id, address, places)
		       ?: debug_file_find_places(&module->file, &lines->source, at->mapping, address, places);
}

static size_t find_places(struct trace_lines *lines, const struct code_site *site,
			  struct dwarf_place places[DWARF_MAX_PLACES])
{
	const struct trace_location *at = &site->at;
	struct code_module *module = module_of(lines, site);
	size_t count = 0;
	if (module && at->method)
		count = find_managed_place(lines, module, site, places);
	else if (module && is_in_elf_file(at) && !site->is_vague)
		count = find_native_places(lines, module, at, places);
	if (count)
		module->has_lines = true;
	return count;
}

const struct trace_location *trace_lines_locate(struct trace_lines *lines, const struct code_site *site)
{
	struct trace_location *location = intern_location(lines->interned, &site->at);
	if (location->places)
		return location;
	struct dwarf_place found[DWARF_MAX_PLACES];
	const struct trace_frame *places[DWARF_MAX_PLACES] = { location->function };
	size_t count = lines->is_for_app_only && !location->function->is_app_code ? 0 : find_places(lines, site, found);
	for (size_t i = 0; i < count; i++) {
		const struct trace_frame *function = location->function;
		if (found[i].inlined) {
			CLEANUP(freep) char *name = *found[i].inlined ? demangle(found[i].inlined) : NULL;
			function = intern_function(lines->interned, function->module, name, function->kind);
		}
		places[i] = intern_line(lines->interned, function, found[i].file, found[i].line, found[i].extra_lines,
					found[i].inlined);
	}
	location->place_count = MAX(count, 1);
	location->places = intern_record(lines->interned, places, location->place_count * sizeof(void *));
	location->frame.file = places[0]->file;
	location->frame.line = places[0]->line;
	return location;
}

void trace_set_symbol_source(struct trace *trace, struct symbol_source source)
{
	trace->code.lines.source = source;
}

void trace_skip_lines_outside_app(struct trace *trace)
{
	trace->code.lines.is_for_app_only = true;
}

static bool recorder_refused_pdb(const struct code_module *module)
{
	const struct recorded_pdb *recorded = module->recorded;
	return recorded && (recorded->state == PDB_OTHER_BUILD || recorded->state == PDB_UNUSABLE);
}

static bool was_refused(const struct code_module *module)
{
	return module->file.problem && (module->file.is_refused || recorder_refused_pdb(module));
}

static const char *why_no_lines(const struct trace_lines *lines, const struct code_module *module)
{
	const struct recorded_pdb *recorded = module->recorded;
	if (module->frame->kind == FRAME_KERNEL)
		return "the kernel's lines are not read";
	if (!module->probe_count)
		return module->frame->kind == FRAME_MANAGED ? "the trace has no IL offsets for its code"
							    : "the trace has only the starts of its functions";
	// The recorder saw the app's own folder, which may be in a container.
	bool recorder_knows_more = recorder_refused_pdb(module) || !lines->source.open;
	if (recorded && *recorded->detail && recorder_knows_more && !module->file.is_refused && !module->file.pdb)
		return recorded->detail;
	return module->file.problem ?: "its debug information does not cover the code on the stacks";
}

const char *trace_take_symbol_warning(struct trace *trace)
{
	struct trace_lines *lines = &trace->code.lines;
	for (size_t i = 0; i < lines->module_count; i++) {
		struct code_module *module = lines->modules[i];
		if (module->was_warned_of || !was_refused(module))
			continue;
		module->was_warned_of = true;
		if (module->has_lines && module->frame->kind == FRAME_MANAGED)
			continue; // The trace has its lines, but for methods that have none.
		CLEANUP(freep)
		char *text = xasprintf("%s has %s lines: %s.", module->frame->module,
				       module->has_lines ? "only some" : "no", why_no_lines(lines, module));
		return trace_keep_text(trace, text);
	}
	return NULL;
}

// The app's modules come first.
static int compare_module_lines(const void *left, const void *right)
{
	const struct module_lines *a = left, *b = right;
	return b->is_app_code - a->is_app_code ?: b->has_lines - a->has_lines ?: strcmp(a->module, b->module) ?: strcmp(a->detail, b->detail);
}

struct module_lines *trace_list_module_lines(struct trace *trace, size_t *ret_count)
{
	struct trace_lines *lines = &trace->code.lines;
	struct module_lines *list = xcalloc(lines->module_count + 1, sizeof(*list));
	for (size_t i = 0; i < lines->module_count; i++) {
		struct code_module *module = lines->modules[i];
		struct dwarf_place places[DWARF_MAX_PLACES];
		for (size_t j = 0; j < module->probe_count && !module->has_lines; j++)
			find_places(lines, &module->probes[j], places);
		dwarf_reader_destroy(TAKE(module->file.dwarf)); // A whole machine's modules would be too many children.
		bool is_recorded = module->recorded && pdb_state_is_found(module->recorded->state);
		const char *origin = is_recorded ? "the trace" : module->file.origin ?: "the trace";
		list[i] = (struct module_lines){
			module->frame->module, module->frame->kind,
			module->has_app_code,  module->has_lines,
			was_refused(module),   module->has_lines ? origin : why_no_lines(lines, module)
		};
	}
	qsort(list, lines->module_count, sizeof(*list), compare_module_lines);
	size_t count = 0;
	for (size_t i = 0; i < lines->module_count; i++)
		if (!count || compare_module_lines(&list[count - 1], &list[i]) != 0)
			list[count++] = list[i];
	*ret_count = count;
	return list;
}

static int locate_stack(void *trace, const struct trace_event *event)
{
	trace_detailed_stack_of(trace, event, STACK_OF_LOCATIONS);
	return 0;
}

static void list_added_addresses(struct trace_lines *lines)
{
	struct trace_additions *added = &lines->additions;
	CLEANUP(map_free) struct map listed = { 0 };
	for (size_t i = 0; i < lines->interned->frame_count; i++) {
		const struct trace_location *at = lines->interned->frames[i]->location;
		if (!at || !is_in_elf_file(at) || !at->mapping->build_id || (!at->frame.line && at->place_count < 2))
			continue;
		struct added_address item = { at->mapping->build_id, link_address_of(at), at };
		struct dwarf_place kept[DWARF_MAX_PLACES];
		if (!kept_places_find(&lines->kept_places, item.build_id, item.address, kept) &&
		    !map_put(&listed, hash_pair((uintptr_t)item.build_id, item.address), added))
			*ARRAY_PUSH(added->addresses, added->address_count, added->address_capacity) = item;
	}
}

int trace_find_additions(struct trace *trace, const struct trace_additions **ret, struct error *err)
{
	CLEANUP(trace_scope_free) struct trace_scope scope = { 0 };
	CLEANUP(trace_scan_free) struct trace_scan scan = { .trace = trace, .scope = &scope };
	trace_scan_add(&scan, (struct trace_listener){ locate_stack, trace, .takes_file_order = true });
	*ret = &trace->code.lines.additions;
	int rc = trace_scope_resolve(&scope, trace, &(struct scope_options){ 0 }, err) ?: trace_scan_run(&scan, err);
	list_added_addresses(&trace->code.lines);
	return rc;
}
