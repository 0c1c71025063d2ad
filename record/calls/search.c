#include "record/calls/search.h"

#include "base/text.h"
#include "image/assembly_file.h"
#include "image/elf_identity.h"
#include "image/r2r_image.h"
#include "linux/proc.h"
#include "nettrace-format/runtime_enumerations.h"
#include "symbolize/aot_name.h"
#include "symbolize/demangle.h"
#include "symbolize/pdb_search.h"
#include "symbolize/r2r_entry_points.h"
#include "symbolize/symtab.h"

#define ROW_MASK 0xffffff
#define MAX_TYPE_NAME_SIZE 128

void call_match_free(struct call_match *match)
{
	free(match->function);
	free(match->parameters);
}

void call_search_free(struct call_search *search)
{
	for (size_t i = 0; i < search->count; i++)
		call_match_free(&search->matches[i]);
	free(search->matches);
}

static struct call_match *add_match(struct call_search *search, unsigned patterns, const char *module, const char *name,
				    int name_length, const char *parameters)
{
	if (!patterns || search->count == MAX_MATCHES_IN_FILE)
		return NULL;
	search->unmatched &= ~patterns;
	struct call_match *match = ARRAY_PUSH(search->matches, search->count, search->capacity);
	*match = (struct call_match){ xasprintf("%.255s!%.*s", module, MIN(name_length, CSHARP_NAME_MAX_SIZE), name),
				      xstrndup(parameters, CSHARP_NAME_MAX_SIZE), .patterns = patterns };
	return match;
}

static void offer_name(struct call_search *search, const char *type, const char *name)
{
	char plain_type[MAX_TYPE_NAME_SIZE];
	*(char *)mempcpy(plain_type, type, MIN(strcspn(type, "`"), sizeof(plain_type) - 1)) = '\0';
	for (size_t i = 0; i < search->patterns->count; i++)
		if (search->unmatched >> i & 1)
			near_names_offer(&search->near[i], &search->patterns->items[i], plain_type, name);
}

// `text` is "Shop.Cart.Add(int32)". A state machine is no match: its function gets a line in async_functions.
static struct call_match *try_method(struct call_search *search, const char *module, const char *text, size_t type_size,
				     struct buffer *async_functions)
{
	CLEANUP(csharp_name_free) struct csharp_name name = { 0 };
	if (!csharp_name_parse(&name, text, type_size))
		return NULL;
	CLEANUP(freep) char *written = xstrndup(text, strcspn(text, "("));
	unsigned patterns = call_patterns_match_method(search->patterns, module, written, &name);
	const char *brief = buffer_string(&name.brief);
	if (name.is_state_machine && async_functions && strstr(written, ".MoveNext"))
		buffer_printf(async_functions, "\n%s!%s\n", module, brief);
	return name.is_state_machine
		       ? NULL
		       : add_match(search, patterns, module, brief, name.brief.size, buffer_string(&name.parameters));
}

static struct call_match *try_symbol(struct call_search *search, const char *module, const char *symbol)
{
	struct cursor assembly;
	const char *method = aot_name_split(symbol, &assembly);
	if (method) {
		CLEANUP(freep) char *assembly_name = xstrndup((const char *)assembly.pos, assembly.left);
		return try_method(search, assembly_name, method, 0, NULL);
	}
	CLEANUP(freep) char *name = demangle(symbol);
	const char *parameters = strchrnul(name, '(');
	return add_match(search, call_patterns_match_native(search->patterns, module, name), module, name,
			 parameters - name, parameters);
}

// Two segments can share a page of the file, and then both mappings show it. Code runs only in the one that lies at its
// link-time distance from the file's start.
static bool runs_in_mapping(int fd, pid_t pid, const struct mapping *mapping, uint64_t offset)
{
	CLEANUP(elf_file_close) struct elf_file file = { 0 };
	CLEANUP(buffer_free) struct buffer maps = { 0 };
	if (elf_file_open(fd, &file, &(struct error){ 0 }) < 0)
		return true;
	CLEANUP(freep) struct elf_identity *identity = elf_identity_create(&file);
	const struct elf_segment *segment = elf_identity_segment_holding(identity, offset);
	const Elf64_Phdr *first = elf_file_segment_of_type(&file, PT_LOAD);
	if (identity->segment_count < 2 || !segment || !first || proc_read(pid, "maps", &maps) < 0)
		return true;
	uint64_t bias = mapping->start - mapping->offset + segment->offset - segment->vaddr;
	struct mapping other;
	for (char *rest = buffer_string(&maps); maps_next(&rest, &other);)
		if (other.file.inode == mapping->file.inode && !other.offset &&
		    other.start == bias + first->p_vaddr - first->p_offset)
			return true;
	return false;
}

void call_search_native(struct call_search *search, pid_t pid, const struct mapping *mapping)
{
	CLEANUP(closep) int fd = mapping_open_file(mapping, &pid, 1);
	CLEANUP(closep) int root_fd = proc_open_root(pid);
	CLEANUP(closep) int own_root_fd = proc_open_root(0);
	struct debug_search debug = { mapping->path, (int[]){ root_fd, own_root_fd }, 2 };
	struct symtab *symbols;
	if (fd < 0 || root_fd < 0 || own_root_fd < 0 ||
	    symtab_create_elf(fd, &debug, &symbols, &(struct error){ 0 }) < 0)
		return;
	struct symtab_entry symbol;
	for (size_t i = 0; symtab_get(symbols, i, &symbol); i++) {
		if (symbol.start < mapping->offset || symbol.end - mapping->offset > mapping->end - mapping->start)
			continue;
		struct call_match *match = call_patterns_may_match(search->patterns, "", symbol.name)
						   ? try_symbol(search, basename(mapping->path), symbol.name)
						   : NULL;
		if (match && runs_in_mapping(fd, pid, mapping, symbol.start)) {
			match->code = mapping->start + symbol.start - mapping->offset;
			match->native_size = symbol.end - symbol.start;
		} else if (match) {
			call_match_free(&search->matches[--search->count]);
		} else if (!strchr(symbol.name, '@')) {
			offer_name(search, "", symbol.name);
		}
	}
	symtab_destroy(symbols);
}

// Where the process has mapped that byte of the file for running, or 0.
static uint64_t mapped_address(struct buffer *maps, const char *path, uint64_t offset)
{
	CLEANUP(freep) char *copy = xstrdup(buffer_string(maps));
	struct mapping mapping;
	for (char *rest = copy; maps_next(&rest, &mapping);)
		if (mapping.executable && offset - mapping.offset < mapping.end - mapping.start &&
		    strcmp(mapping.path, path) == 0)
			return mapping.start + offset - mapping.offset;
	return 0;
}

// Precompiled code can get its breakpoints before the runtime has heard of the method.
static void find_precompiled(struct call_search *search, pid_t pid, const struct pe_file *pe, const char *path)
{
	struct r2r_image *image;
	if (r2r_image_create(pe, &image, &(struct error){ 0 }) < 0)
		return;
	CLEANUP(freep) r2r_entry *entries = xcalloc(image->function_count, sizeof(*entries));
	CLEANUP(buffer_free) struct buffer table = { 0 };
	CLEANUP(buffer_free) struct buffer maps = { 0 };
	if (pe_file_read(pe, image->directory.methods, &table) && proc_read(pid, "maps", &maps) == 0)
		r2r_mark_methods(pe_bytes(&table), 0, entries, image->function_count);
	for (size_t i = 0; i < image->function_count; i++) {
		for (struct call_match *match = search->matches; match < search->matches + search->count; match++) {
			uint32_t rva = image->functions[i].begin;
			const struct pe_section *section =
				entries[i] == match->row ? pe_section_of(&image->layout, rva) : NULL;
			if (section)
				match->code =
					mapped_address(&maps, path, section->file_offset + rva - section->range.rva);
		}
	}
	r2r_image_destroy(image);
}

static char *assembly_title(const char *path)
{
	const char *name = basename(path), *dot = strrchr(name, '.');
	return xstrndup(name, dot && strcasecmp(dot, ".dll") == 0 ? (size_t)(dot - name) : strlen(name));
}

static void search_metadata(struct call_search *search, const struct cli_metadata *metadata, uint64_t module_id,
			    const char *module)
{
	CLEANUP(buffer_free) struct buffer type_name = { 0 };
	CLEANUP(buffer_free) struct buffer text = { 0 };
	CLEANUP(buffer_free) struct buffer async_functions = { 0 };
	struct cli_method method;
	struct cli_type type = { .name = "" };
	uint32_t row = 1, owner_row = UINT32_MAX;
	for (; cli_method_get(metadata, (struct cli_token){ CLI_METHOD_DEF, row }, &method); row++) {
		if (method.owner.row != owner_row && cli_type_get(metadata, method.owner, &type)) {
			owner_row = method.owner.row;
			type_name.size = 0;
			cli_put_type_name(&type_name, metadata, method.owner);
		}
		if (!method.rva)
			continue;
		offer_name(search, type.name, method.name);
		if (!call_patterns_may_match(search->patterns, buffer_string(&type_name), method.name))
			continue;
		bool is_generic = strchr(buffer_string(&type_name), '`') || cli_method_is_generic(&method);
		text.size = 0;
		cli_put_method_signature(&text, metadata, &method.signature);
		CLEANUP(freep)
		char *whole = xasprintf("%s.%s%s", buffer_string(&type_name), method.name,
					strchrnul(buffer_string(&text), '('));
		struct call_match *match = try_method(search, module, whole, type_name.size, &async_functions);
		if (match)
			match->row = row, match->is_generic = is_generic;
	}
	for (struct call_match *match = search->matches; match && match < search->matches + search->count; match++) {
		CLEANUP(freep) char *line = xasprintf("\n%s\n", match->function);
		match->is_async = strstr(buffer_string(&async_functions), line);
		match->module_id = module_id;
		match->row_count = row - 1;
	}
}

void call_search_assembly(struct call_search *search, pid_t pid, const char *program, uint64_t module_id,
			  const char *path, struct pdb_reference reference)
{
	CLEANUP(closep) int root_fd = proc_open_root(pid);
	CLEANUP(pdb_search_free) struct pdb_search files = { .root_fd = root_fd, .program = program };
	CLEANUP(assembly_file_close) struct assembly_file file = { 0 };
	if (root_fd < 0 || !pdb_search_open_assembly(&files, path, &file, &reference))
		return;
	struct cli_metadata *metadata = cli_metadata_create(&file.pe, r2r_find_metadata(&file.pe));
	CLEANUP(freep) char *module = assembly_title(path);
	if (metadata)
		search_metadata(search, metadata, module_id, module);
	cli_metadata_destroy(metadata);
	if (search->count)
		find_precompiled(search, pid, &file.pe, file.owns_fd ? path : program);
}

void call_search_method(struct call_search *search, const struct dotnet_method *method, const char *assembly_path)
{
	CLEANUP(freep) char *module = assembly_title(assembly_path);
	CLEANUP(freep) char *text = xasprintf("%s.%s%s", method->type, method->name, strchrnul(method->signature, '('));
	struct call_match *match = try_method(search, module, text, strlen(method->type), NULL);
	if (!match)
		return;
	match->code = method->start;
	match->module_id = method->module_id;
	match->method_id = method->id;
	match->row = method->token & ROW_MASK;
	match->is_generic = dotnet_method_is_generic(method);
	enum method_tier tier = method_tier_of(method->flags);
	match->is_partial = tier == TIER_OSR;
	match->is_final = tier == TIER_1 || tier == TIER_OPTIMIZED || tier == TIER_MINIMAL;
}
