// The names of the kernel's code through time. Modules and BPF programs come and go, and others take their addresses.
#pragma once
#include "base/jobs.h"
#include "base/ranges.h"
#include "events/gaps.h"
#include "symbolize/symtab.h"

#define KERNEL_MODULE "vmlinux"

// A BPF program, or other code that the kernel has generated.
struct kernel_program {
	struct range range;
	uint64_t from_ns, until_ns;
	char *name; // NULL for one that was there at the start: kallsyms has its name.
};

// Set the first two members; the rest starts as zeros.
struct kernel_code {
	struct jobs *jobs;
	struct gaps *gaps;

	job_id job;
	struct symtab *first; // All of kallsyms, at the start.
	// Its modules when they had last changed, and before that. Either may be `first`.
	struct symtab *modules, *earlier_modules;
	uint64_t module_list_hash, checked_ns, changed_ns;

	bool follows_programs; // The kernel's records tell of every program that comes or goes.
	struct ranges programs;
	struct kernel_program *ended; // Kept while events from their time may still come.
	size_t ended_count, ended_capacity;
};

// Starts reading kallsyms.
void kernel_code_load(struct kernel_code *code);
void kernel_code_free(struct kernel_code *code);

void kernel_code_add_program(struct kernel_code *code, struct range range, const char *name, uint64_t time_ns);
void kernel_code_end_program(struct kernel_code *code, struct range range, const char *name, uint64_t time_ns);
void kernel_code_forget_past(struct kernel_code *code, uint64_t before_ns);

// What was at the address then; ret->name is NULL if that is not certain. Returns a job that will tell more, or 0. The
// answer holds for all times only if ret->module is KERNEL_MODULE. Its text is valid until the next round.
job_id kernel_code_find(struct kernel_code *code, uint64_t address, uint64_t time_ns, struct symtab_entry *ret);
