// Each line of kallsyms is "ADDRESS TYPE name", then a tab and "[module]" if it has one. It gives no sizes.
#include <stdio.h>

#include "base/memory_budget.h"
#include "base/text.h"
#include "symbolize/symtab_builder.h"

// How far a symbol may reach when no other follows it. Modules and BPF programs lie far apart.
#define MAX_BUILT_IN_SIZE (256 << 10)
#define MAX_LOADED_SIZE (32 << 10)
#define MAX_LINE 1024
#define BUILT_IN "vmlinux"

DEFINE_CLEANUP(struct symtab, symtab_destroy)

static bool is_one_of(const char *name, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return false;
}

static enum symbol_binding binding_of(char type, const char *name)
{
	static const char *const ends[] = { "_etext", "_einittext" };
	static const char *const starts[] = { "_text", "_stext", "_sinittext" };
	if (is_one_of(name, ends, ARRAY_SIZE(ends)))
		return SYMBOL_BOUNDARY;
	if (is_one_of(name, starts, ARRAY_SIZE(starts)) || strstr(name, "_text_start") || strstr(name, "_text_end"))
		return SYMBOL_LABEL;
	return type == 't' ? SYMBOL_LOCAL : SYMBOL_GLOBAL;
}

// kallsyms lists a module's symbols together, so it is enough to compare with the previous symbol's module.
static uint32_t intern_module(struct symtab *tab, const char *module)
{
	uint32_t last = tab->count ? tab->symbols[tab->count - 1].module : 0;
	if (last && strcmp((const char *)tab->pool.data + last, module) == 0)
		return last;
	return symtab_add_text(tab, module, strlen(module));
}

// Returns whether the line is that of a function.
static bool add_line(struct symtab *tab, char *line)
{
	char *rest;
	uint64_t address = strtoull(line, &rest, 16);
	if (rest == line || rest[0] != ' ' || !rest[1] || !strchr("tTwW", rest[1]) || rest[2] != ' ')
		return false;
	char type = rest[1];
	rest += 3;
	const char *name = strsep(&rest, "\t\n");
	// __pfx_ marks the padding before each function.
	if (!address || text_starts_with(name, "__pfx_"))
		return true;
	bool is_loaded = rest && *rest++ == '[';
	struct symtab_symbol symbol = {
		.start = address,
		.size = is_loaded ? MAX_LOADED_SIZE : MAX_BUILT_IN_SIZE,
		.size_is_limit = true,
		.module = intern_module(tab, is_loaded ? strsep(&rest, "]\n") : BUILT_IN),
		.binding = binding_of(type, name),
	};
	symtab_add(tab, symbol, name, strlen(name));
	return true;
}

static int read_kallsyms(const char *path, bool wants_built_in, struct symtab **ret, struct error *err)
{
	FILE *file = fopen(path, "re");
	if (!file)
		return error_set(err, -errno, "cannot open %s", path);
	CLEANUP(symtab_destroyp) struct symtab *tab = symtab_begin();
	bool has_functions = false;
	for (char line[MAX_LINE]; fgets(line, sizeof(line), file);)
		if (wants_built_in || strchr(line, '['))
			has_functions |= add_line(tab, line);
	int rc = ferror(file) ? error_set(err, -EIO, "cannot read %s", path) : 0;
	fclose(file);
	if (rc < 0)
		return rc;
	if (memory_take_table_refusal()) {
		rc = error_say(err, ERROR_MACHINE, -ENOMEM, "%s does not fit under the cgroup's memory limit", path);
		error_advise(err, "Raise the limit.");
		return rc;
	}
	if (has_functions && !tab->count) {
		rc = error_say(err, ERROR_MACHINE, -EPERM, "%s hides the kernel's addresses", path);
		error_advise(err, "Run as root or with CAP_SYSLOG, and with kernel.kptr_restrict at 0 or 1.");
		return rc;
	}
	symtab_finish(tab);
	*ret = TAKE(tab);
	return 0;
}

int symtab_create_kernel(const char *path, struct symtab **ret, struct error *err)
{
	return read_kallsyms(path, true, ret, err);
}

int symtab_create_modules(const char *path, struct symtab **ret, struct error *err)
{
	return read_kallsyms(path, false, ret, err);
}
