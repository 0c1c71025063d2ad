// Gives one process's .NET methods their source lines, from the PDBs that it was deployed with.
//
// A frame is named a second after its event, when a container may be gone. So PDBs are read as soon as a process with
// events has told of their assemblies. A method's lines are worked out when a stack first touches it.
#pragma once
#include "base/jobs.h"
#include "base/map.h"
#include "image/pe_debug.h"
#include "image/r2r_image.h"
#include "process/symbol.h"

struct process;

// A zeroed struct is ready for use.
struct source_lines {
	struct map searches; // By the PDB's id.
	bool has_pending;    // Some have yet to be given to a job.
	bool is_closed;
	job_id job;
	unsigned code_job_count; // Of method_code.c.
};

// The runtime has described the assembly.
void source_lines_see_assembly(struct process *process, const struct assembly *assembly);
// Starts the pending searches, unless a job is under way.
void source_lines_search(struct process *process);
// A method that was just compiled has got its IL map. Its code is read now, if need be, while the process is there.
void source_lines_see_compiled(struct process *process, struct symbol *method);
// Gives a precompiled method its IL map, and its assembly the id of its PDB. `start` is an offset in the image's file.
void source_lines_see_precompiled(struct symbol *method, const struct r2r_image *image, const struct pdb_reference *pdb,
				  uint64_t start);

static inline bool source_lines_are_due(const struct symbol *symbol)
{
	return symbol->il_map && !symbol->il_map->is_complete;
}

// For a method whose lines are due: adds those that can be had, or returns the job to wait for.
job_id source_lines_complete(struct process *process, struct symbol *method);
void source_lines_free(struct source_lines *lines);
