// Asks the kernel for the function at one address. That takes microseconds, where all of /proc/kallsyms takes tens of
// milliseconds and several megabytes. One thread at a time may use it.
#pragma once
#include "base/ranges.h"

struct bpf_symbols;

struct kernel_symbol {
	struct range range;
	const char *name;
	const char *module; // NULL for the kernel's own code, and for BPF programs.
};

// NULL if the program cannot be loaded, and if /proc/kallsyms hides its addresses: that setting holds for names from
// here too.
struct bpf_symbols *bpf_symbols_create(void);
void bpf_symbols_destroy(struct bpf_symbols *symbols);
// What is there now. The text is valid until the next call.
bool bpf_symbols_find(struct bpf_symbols *symbols, uint64_t address, struct kernel_symbol *ret);
