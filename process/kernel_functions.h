// The names of the code that the kernel has now. A zeroed struct knows none.
#pragma once
#include "linux/bpf_symbols.h"
#include "symbolize/symtab.h"

#define KERNEL_MODULE "vmlinux"
#define PROGRAMS_MODULE "bpf"

struct kernel_functions {
	// The kernel is asked for one address at a time, and its answers are kept.
	struct bpf_symbols *lookup;
	struct ranges built_in, loaded;
	// Where it cannot be asked: all of kallsyms at the start, and its modules since they last changed.
	struct symtab *first, *modules;
	bool have_modules_changed;
};

void kernel_functions_free(struct kernel_functions *functions);
// After modules have come or gone. Takes over `table`, which is NULL if the kernel is asked.
void kernel_functions_renew_modules(struct kernel_functions *functions, struct symtab *table);
// The name is NULL if there is none. The text is valid until the next call of any of these.
struct symtab_entry kernel_functions_find(struct kernel_functions *functions, uint64_t address);
