// The names of the kernel's code through time. Modules and BPF programs come and go, and others take their addresses.
#pragma once
#include "base/jobs.h"
#include "base/ranges.h"
#include "events/gaps.h"
#include "process/kernel_functions.h"

// A BPF program, or other code that the kernel has generated.
struct kernel_program {
	struct range range;
	uint64_t from_ns, until_ns;
	char *name; // NULL for one that was there at the start: the kernel has its name.
};

struct kernel_module {
	uint64_t name_hash;
	uint64_t line_hash; // Of its name, size, state and address.
	uint64_t since_ns;  // Before this, its addresses may have been another's.
};

// Set the first two members; the rest starts as zeros.
struct kernel_code {
	struct jobs *jobs;
	struct gaps *gaps;

	job_id job;
	bool has_names;
	struct kernel_functions functions;
	struct kernel_module *modules;
	size_t module_count;
	uint64_t checked_ns;
	uint64_t unloaded_ns; // When a module was last found gone.

	bool follows_programs; // The kernel's records tell of every program that comes or goes.
	struct ranges programs;
	struct kernel_program *ended; // Kept while events from their time may still come.
	size_t ended_count, ended_capacity;
};

// Starts a job. Without BPF, that reads all of kallsyms.
void kernel_code_load(struct kernel_code *code, bool may_use_bpf);
void kernel_code_free(struct kernel_code *code);

// Takes over the list of the modules at that time. Their since_ns is set here.
void kernel_code_set_modules(struct kernel_code *code, struct kernel_module *modules, size_t count, uint64_t time_ns);
void kernel_code_add_program(struct kernel_code *code, struct range range, const char *name, uint64_t time_ns);
void kernel_code_end_program(struct kernel_code *code, struct range range, const char *name, uint64_t time_ns);
void kernel_code_forget_past(struct kernel_code *code, uint64_t before_ns);

// What was at the address then; ret->name is NULL if that is not certain. Returns a job that will tell more, or 0. The
// answer holds for all times only if ret->module is KERNEL_MODULE. Its text is valid until the next call.
job_id kernel_code_find(struct kernel_code *code, uint64_t address, uint64_t time_ns, struct symtab_entry *ret);
