// A file of code, shared by all processes that map it. It is opened early, so that it outlives them, and read only when
// a stack first touches it. All that happens in jobs: a function here that returns a job has started it, or found it
// under way, and has nothing to give until it is finished.
#pragma once
#include <sys/stat.h>

#include "base/jobs.h"
#include "base/map.h"
#include "events/gaps.h"
#include "linux/maps.h"
#include "symbolize/r2r_names.h"
#include "symbolize/symtab.h"
#include "unwind/elf_unwind.h"

// A ReadyToRun image, by the offset at which it is mapped. A single-file app holds many.
struct module_part {
	uint64_t offset;
	struct r2r_image *image; // NULL if there is none.
	struct r2r_names *names; // Likewise.
};

struct module {
	unsigned references;
	struct modules *modules;
	uint64_t serial; // Never reused.
	uint64_t key;
	struct file_id file;
	char *path;

	int fd;
	bool is_reopened;	// Descriptors are scarce, so each job opens the file for itself.
	bool lacked_descriptor; // That is why it could not be opened the last time.
	struct statx_timestamp modified;
	// The serials of the last processes through which it could not be opened, and when that last failed.
	uint64_t tried_by[8], failure_count, failed_ns;
	job_id load_job;
	bool is_needed; // A stack has touched it.
	bool elf_tried;
	struct elf_identity *identity;
	struct elf_unwind *elf;
	struct module_part *parts;
	size_t part_count, part_capacity;

	job_id names_job;
	bool names_tried;
	bool names_failed; // For lack of descriptors or memory, so the file may have more than these.
	struct symtab *names;
	struct symtab *clr_names;  // For what `names` lacks; NULL unless it is the .NET runtime.
	struct map readable_names; // By the address of the name in its table.

	uint64_t last_mapped_ns;
};

struct modules {
	struct jobs *jobs;
	struct gaps *gaps;
	struct map by_file;
	uint64_t last_serial;
};

// One process's mapping of a module: the way to its file.
struct module_use {
	uint64_t process_serial;
	pid_t pids[4]; // The process, then those that may share its root.
	size_t pid_count;
	uint64_t start, end, offset;
};

// What a mapping shows. At most one is set.
struct module_code {
	struct elf_unwind *elf;
	const struct r2r_image *r2r;
	const struct r2r_names *r2r_names; // Set with r2r.
};

// Returns a new reference.
struct module *modules_get(struct modules *modules, const struct mapping *mapping, uint64_t time_ns);
// Forgets modules that nothing maps any more, keeping the most recent for the next short process.
void modules_sweep(struct modules *modules, uint64_t now_ns);
void modules_free(struct modules *modules);

static inline struct module *module_ref(struct module *module)
{
	if (module)
		module->references++;
	return module;
}

void module_unref(struct module *module);

// False if the module has yet to be read for a mapping from this offset.
bool module_find_code(const struct module *module, uint64_t offset, struct module_code *ret);

// Demangles a name from one of the module's tables, once for all processes. The text lives as long as the module.
const char *module_readable_name(struct module *module, const char *name);

// Each returns 0 if there is nothing more to do.
job_id module_open(struct modules *modules, struct module *module, const struct module_use *use);
job_id module_load(struct modules *modules, struct module *module, const struct module_use *use);
job_id module_load_names(struct modules *modules, struct module *module, const struct module_use *use);
