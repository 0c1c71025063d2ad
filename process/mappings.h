// The code that one process has mapped, and the way from a mapping to the tables of its file.
#pragma once
#include "process/address_space.h"

struct process;

struct process_mappings {
	struct address_space space;
	uint64_t probe_page, probe_page_size; // Where the kernel runs the code of uprobes.
	bool awaits_program;		      // Just after exec: the next mapping of a file is the program.
	bool is_active;			      // The process has had an event, so its files are opened as it maps them.
};

static inline bool mappings_is_probe_page(const struct process_mappings *mappings, uint64_t address)
{
	return address - mappings->probe_page < mappings->probe_page_size;
}

// With fill_only, it yields to what is known already.
void process_add_mapping(struct process *process, const struct mapping *mapping, uint64_t time_ns, bool fill_only);
// From this call on, the process's files are opened as soon as they are known.
void process_activate(struct process *process);

// What the span shows, or the job to wait for. Reading a module's rules also starts reading its names.
job_id process_find_code(struct process *process, const struct span *span, struct module_code *ret);
// The job that is still reading the names of the span's ELF file, or 0.
job_id process_await_names(struct process *process, const struct span *span);
