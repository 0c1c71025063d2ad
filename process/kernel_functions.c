#include "process/kernel_functions.h"

#include <ctype.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

#define PROGRAM_TAG_SIZE 16

struct kernel_function {
	struct range range;
	const char *module;
	char name[]; // The module's follows it.
};

void kernel_functions_free(struct kernel_functions *functions)
{
	kernel_functions_renew_modules(functions, NULL);
	ranges_clear(&functions->built_in, free);
	bpf_symbols_destroy(functions->lookup);
	symtab_destroy(functions->first);
}

void kernel_functions_renew_modules(struct kernel_functions *functions, struct symtab *table)
{
	ranges_clear(&functions->loaded, free);
	symtab_destroy(functions->modules);
	functions->modules = table;
	functions->have_modules_changed = true;
}

// The kernel gives these no module, and has functions of its own whose names start alike.
static bool is_program(const char *name)
{
	static const char program[] = "bpf_prog_", trampoline[] = "bpf_trampoline_";
	if (text_starts_with(name, program))
		return strspn(name + strlen(program), "0123456789abcdef") == PROGRAM_TAG_SIZE;
	return text_starts_with(name, trampoline) && isdigit(name[strlen(trampoline)]);
}

static struct symtab_entry ask_kernel(struct kernel_functions *functions, uint64_t address)
{
	struct kernel_symbol found;
	if (!bpf_symbols_find(functions->lookup, address, &found))
		return (struct symtab_entry){ 0 };
	struct symtab_entry entry = { found.range.start, found.range.end, found.name, found.module ?: KERNEL_MODULE };
	if (is_program(found.name))
		entry.module = PROGRAMS_MODULE;
	struct ranges *known = found.module ? &functions->loaded : &functions->built_in;
	if (strcmp(entry.module, PROGRAMS_MODULE) == 0 || ranges_find(known, entry.start, entry.end))
		return entry;
	size_t name_size = strlen(entry.name) + 1, module_size = strlen(entry.module) + 1;
	struct kernel_function *function = xmalloc(sizeof(*function) + name_size + module_size);
	function->range = found.range;
	memcpy(function->name, entry.name, name_size);
	function->module = memcpy(function->name + name_size, entry.module, module_size);
	ranges_add(known, &function->range);
	return entry;
}

struct symtab_entry kernel_functions_find(struct kernel_functions *functions, uint64_t address)
{
	if (functions->lookup) {
		const struct kernel_function *known = ranges_find(&functions->built_in, address, address + 1)
							      ?: ranges_find(&functions->loaded, address, address + 1);
		return known ? (struct symtab_entry){ known->range.start, known->range.end, known->name, known->module }
			     : ask_kernel(functions, address);
	}
	struct symtab_entry entry;
	if (functions->first && symtab_find(functions->first, address, &entry) &&
	    (!functions->have_modules_changed || strcmp(entry.module, KERNEL_MODULE) == 0))
		return entry;
	return functions->modules && symtab_find(functions->modules, address, &entry) ? entry
										      : (struct symtab_entry){ 0 };
}
