#include "process/module.h"

#include <fcntl.h>
#include <xxhash.h>

#include "base/memory_budget.h"
#include "base/open_files.h"
#include "image/assembly_file.h"
#include "linux/clock.h"
#include "linux/proc.h"
#include "symbolize/clr_names.h"
#include "symbolize/demangle.h"

#define MAX_IDLE_MODULES 64
#define IDLE_LIFE_NS (30 * NS_PER_S)
#define RETRY_INTERVAL_NS (250 * NS_PER_MS)
#define MAX_PARTS 4096

struct module_job {
	struct job job;
	struct module *module; // For finish alone.
	struct module_use use;
	struct file_id file;
	char *path;
	int fd; // The module's, which lives as long as the job's reference; or the one that the job opened.
	bool opened, has_read, want_elf, want_code;
	struct statx_timestamp modified;
	struct elf_identity *identity;
	struct elf_unwind *elf;
	bool part_tried, lacked_memory, lacked_descriptor;
	struct r2r_image *image;
	struct r2r_names *r2r_names;
	struct symtab *names, *clr_names;
	struct error err; // Its cause is empty unless the file's code cannot be used.
};

// With the name, because all subvolumes of a btrfs report one device, and number their inodes alike.
static uint64_t file_key(const struct file_id *file, const char *path)
{
	return XXH3_64bits_withSeed(basename(path), strlen(basename(path)),
				    file->inode * UINT64_C(0x9e3779b97f4a7c15) + file->device);
}

// From the kernel's cache alone, so that a network file system cannot hold the caller.
static struct statx_timestamp modification_time(int fd)
{
	struct statx status = { 0 };
	statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MTIME, &status);
	return status.stx_mtime;
}

// An open file keeps its inode number, but can be overwritten in place.
static bool is_current(const struct module *module, const struct mapping *mapping, const char *path, uint64_t now_ns)
{
	if (module->file.device != mapping->file.device || module->file.inode != mapping->file.inode)
		return false;
	if (module->fd < 0)
		return strcmp(module->path, path) == 0;
	if (module->last_mapped_ns == now_ns) // A round's mappings are all older than its first check.
		return true;
	struct statx_timestamp now = modification_time(module->fd);
	return now.tv_sec == module->modified.tv_sec && now.tv_nsec == module->modified.tv_nsec;
}

struct module *modules_get(struct modules *modules, const struct mapping *mapping, uint64_t time_ns)
{
	CLEANUP(freep) char *path = path_without_deleted(mapping->path);
	uint64_t key = file_key(&mapping->file, path);
	struct module *module = map_get(&modules->by_file, key);
	if (!module || !is_current(module, mapping, path, time_ns)) {
		module = xmalloc(sizeof(*module));
		*module = (struct module){ .references = 1,
					   .modules = modules,
					   .serial = ++modules->last_serial,
					   .key = key,
					   .file = mapping->file,
					   .path = TAKE(path),
					   .fd = -1 };
		module_unref(map_put(&modules->by_file, key, module));
	}
	module->last_mapped_ns = time_ns;
	return module_ref(module);
}

void module_unref(struct module *module)
{
	if (!module || --module->references)
		return;
	for (size_t i = 0; i < module->part_count; i++) {
		r2r_names_destroy(module->parts[i].names);
		r2r_image_destroy(module->parts[i].image);
	}
	free(module->parts);
	elf_unwind_destroy(module->elf);
	free(module->identity);
	map_free_with_values(&module->readable_names);
	symtab_destroy(module->names);
	symtab_destroy(module->clr_names);
	jobs_close(module->modules->jobs, &module->fd);
	free(module->path);
	free(module);
}

static int compare_newest_first(const void *left, const void *right)
{
	const struct module *a = *(struct module *const *)left, *b = *(struct module *const *)right;
	return (a->last_mapped_ns < b->last_mapped_ns) - (a->last_mapped_ns > b->last_mapped_ns);
}

void modules_sweep(struct modules *modules, uint64_t now_ns)
{
	CLEANUP(freep) struct module **idle = xcalloc(modules->by_file.count, sizeof(*idle));
	size_t count = 0;
	struct module *module;
	MAP_FOR_EACH(module, &modules->by_file)
		if (module->references == 1)
			idle[count++] = module;
	qsort(idle, count, sizeof(*idle), compare_newest_first);
	for (size_t i = 0; i < count; i++)
		if (i >= MAX_IDLE_MODULES || idle[i]->last_mapped_ns + IDLE_LIFE_NS < now_ns)
			module_unref(map_remove(&modules->by_file, idle[i]->key));
}

void modules_free(struct modules *modules)
{
	struct module *module;
	MAP_FOR_EACH(module, &modules->by_file)
		module_unref(module);
	map_free(&modules->by_file);
}

bool module_find_code(const struct module *module, uint64_t offset, struct module_code *ret)
{
	*ret = (struct module_code){ 0 };
	if (module->elf && elf_identity_mapped_segment(module->identity, offset)) {
		ret->elf = module->elf;
		return true;
	}
	for (size_t i = 0; i < module->part_count; i++) {
		if (module->parts[i].offset == offset) {
			ret->r2r = module->parts[i].image;
			ret->r2r_names = module->parts[i].names;
			return true;
		}
	}
	return module->part_count >= MAX_PARTS;
}

static struct module_job *job_create(struct module *module, const struct module_use *use)
{
	struct module_job *job = xcalloc(1, sizeof(*job));
	job->job.owner = use->pids[0];
	job->module = module_ref(module);
	job->use = *use;
	job->file = module->file;
	job->path = xstrdup(module->path);
	job->fd = module->fd;
	return job;
}

static void job_destroy(struct module_job *job)
{
	module_unref(job->module);
	free(job->path);
	free(job);
}

static void open_file(struct module_job *job)
{
	struct mapping mapping = { .start = job->use.start, .end = job->use.end, .file = job->file, .path = job->path };
	uint64_t failure_count = open_files_failure_count();
	job->fd = job->file.inode ? mapping_open_file(&mapping, job->use.pids, job->use.pid_count) : vdso_open();
	job->opened = true;
	job->lacked_descriptor = job->fd < 0 && open_files_failure_count() != failure_count;
	if (job->fd >= 0)
		job->modified = modification_time(job->fd);
}

// The root of the first process that is still there. Negative if there is none.
static int open_user_root(const struct module_use *use)
{
	int fd = -1;
	for (size_t i = 0; fd < 0 && i < use->pid_count && use->pids[i]; i++)
		fd = proc_open_root(use->pids[i]);
	return fd;
}

static void read_precompiled(struct module_job *job)
{
	CLEANUP(assembly_file_close) struct assembly_file file = { 0 };
	if (assembly_file_open_mapped(job->fd, job->use.offset, &file, &job->err) < 0 ||
	    r2r_image_create(&file.pe, &job->image, &job->err) < 0)
		return;
	CLEANUP(closep) int root_fd = open_user_root(&job->use);
	if (root_fd < 0)
		root_fd = proc_open_root(0);
	job->r2r_names = r2r_names_create(job->image, &file.pe, &(struct r2r_place){ job->fd, root_fd, job->path });
	size_t missing_count = r2r_names_missing_count(job->r2r_names);
	if (missing_count)
		error_say(&job->err, ERROR_INPUT, -ENOENT, "%zu of its assemblies %s missing, or of another build",
			  missing_count, missing_count == 1 ? "is" : "are");
}

static void read_code(struct module_job *job)
{
	CLEANUP(elf_file_close) struct elf_file file = { 0 };
	if (job->want_elf && elf_file_open(job->fd, &file, &(struct error){ 0 }) == 0) {
		job->identity = elf_identity_create(&file);
		job->elf = elf_unwind_create(&file, job->identity);
		if (elf_identity_mapped_segment(job->identity, job->use.offset))
			return;
	}
	job->part_tried = true;
	read_precompiled(job);
}

static void run_load(struct job *base)
{
	struct module_job *job = (struct module_job *)base;
	if (job->fd < 0)
		open_file(job);
	if (job->fd >= 0 && job->want_code)
		read_code(job);
	job->lacked_memory = memory_take_table_refusal();
	job->has_read = job->fd >= 0;
	if (job->opened && job->fd >= 0 && open_files_are_scarce(job->fd))
		closep(&job->fd);
}

static void note_unopened(const struct module *module)
{
	if (module->lacked_descriptor) // The recording has one gap for all of those.
		return;
	gaps_add(module->modules->gaps, &(struct gap){ .kind = GAP_FILE_NOT_OPENED, .subject = module->path });
}

static void note_load(const struct module_job *job)
{
	const struct module *module = job->module;
	if (!job->has_read && job->opened && module->is_needed)
		note_unopened(module);
	if (job->elf && elf_unwind_is_partial(job->elf) && !job->lacked_memory)
		gaps_add(module->modules->gaps,
			 &(struct gap){ .kind = GAP_TOO_MANY_UNWIND_RULES, .subject = module->path });
	bool is_dotnet = job->image || bundle_offset_is_unpacked(job->use.offset);
	if (job->lacked_memory)
		gaps_add(module->modules->gaps,
			 &(struct gap){ .kind = GAP_MEMORY_LACKED_FOR_FILE, .subject = module->path });
	else if (*job->err.cause)
		gaps_add(module->modules->gaps,
			 &(struct gap){ .kind = is_dotnet ? GAP_ASSEMBLIES_NOT_READ : GAP_FILE_NOT_UNDERSTOOD,
					.subject = module->path,
					.cause = job->err.cause });
}

static void finish_load(struct job *base)
{
	struct module_job *job = (struct module_job *)base;
	struct module *module = job->module;
	module->load_job = 0;
	module->lacked_descriptor = job->lacked_descriptor;
	note_load(job);
	if (job->opened && job->has_read) {
		module->fd = job->fd;
		module->is_reopened = job->fd < 0;
		module->modified = job->modified;
	} else if (job->opened) {
		module->tried_by[module->failure_count++ % ARRAY_SIZE(module->tried_by)] = job->use.process_serial;
		module->failed_ns = base->finished_ns;
	}
	if (job->want_elf && job->has_read) {
		module->elf_tried = true;
		module->identity = job->identity;
		module->elf = job->elf;
	}
	if (job->part_tried)
		*ARRAY_PUSH(module->parts, module->part_count, module->part_capacity) =
			(struct module_part){ job->use.offset, job->image, job->r2r_names };
	job_destroy(job);
}

// Another process may have a way to the file. But each try holds stacks up, so after many failures they get rare.
static bool may_try_opening(const struct module *module, const struct module_use *use)
{
	for (size_t i = 0; i < ARRAY_SIZE(module->tried_by); i++)
		if (module->tried_by[i] == use->process_serial)
			return false;
	return module->failure_count < ARRAY_SIZE(module->tried_by) ||
	       clock_now_ns() > module->failed_ns + RETRY_INTERVAL_NS;
}

static job_id submit_load(struct modules *modules, struct module *module, const struct module_use *use, bool want_code)
{
	if (module->load_job)
		return module->load_job;
	if (module->fd < 0 && !may_try_opening(module, use))
		return 0;
	struct module_job *job = job_create(module, use);
	job->job.run = run_load;
	job->job.finish = finish_load;
	job->job.urgent = job->want_code = want_code;
	job->want_elf = want_code && !module->elf_tried;
	return module->load_job = jobs_submit(modules->jobs, &job->job);
}

job_id module_open(struct modules *modules, struct module *module, const struct module_use *use)
{
	return module->fd >= 0 || module->is_reopened ? 0 : submit_load(modules, module, use, false);
}

job_id module_load(struct modules *modules, struct module *module, const struct module_use *use)
{
	struct module_code code;
	if (!module->is_needed && module->fd < 0 && module->failure_count && !may_try_opening(module, use))
		note_unopened(module);
	module->is_needed = true;
	return module_find_code(module, use->offset, &code) ? 0 : submit_load(modules, module, use, true);
}

static bool find_function(const void *elf, uint64_t offset, struct range *ret)
{
	return elf_unwind_find_function(elf, offset, &ret->start, &ret->end);
}

// Debug files are looked for where the process would find them, then on the recorder's side.
static void run_names(struct job *base)
{
	struct module_job *job = (struct module_job *)base;
	if (job->fd < 0)
		open_file(job);
	int roots[2] = { open_user_root(&job->use) };
	size_t count = roots[0] >= 0;
	roots[count] = proc_open_root(0);
	count += roots[count] >= 0;

	struct debug_search search = { .path = job->path, .root_fds = roots, .root_count = count };
	struct error ignored;
	if (symtab_create_elf(job->fd, &search, &job->names, &ignored) < 0)
		job->names = NULL;
	job->clr_names = clr_names_create(job->fd, &search, (struct function_finder){ find_function, job->elf });
	job->lacked_memory = memory_take_table_refusal();
	while (count)
		close(roots[--count]);
	job->has_read = job->fd >= 0;
	if (job->opened)
		closep(&job->fd);
}

static void finish_names(struct job *base)
{
	struct module_job *job = (struct module_job *)base;
	job->module->names_job = 0;
	job->module->names = job->names;
	job->module->clr_names = job->clr_names;
	job->module->lacked_descriptor = job->lacked_descriptor;
	job->module->names_failed = !job->has_read || job->lacked_memory;
	if (!job->has_read)
		note_unopened(job->module);
	if (job->lacked_memory || (job->names && symtab_is_partial(job->names)))
		gaps_add(job->module->modules->gaps,
			 &(struct gap){ .kind = job->lacked_memory ? GAP_MEMORY_LACKED_FOR_FILE : GAP_TOO_MANY_SYMBOLS,
					.subject = job->path });
	job_destroy(job);
}

const char *module_readable_name(struct module *module, const char *name)
{
	if (*name != '_')
		return name;
	char *readable = map_get(&module->readable_names, (uintptr_t)name);
	if (!readable) {
		readable = demangle(name);
		map_put(&module->readable_names, (uintptr_t)name, readable);
	}
	return readable;
}

job_id module_load_names(struct modules *modules, struct module *module, const struct module_use *use)
{
	if (module->names_tried || !module->elf)
		return module->names_job;
	struct module_job *job = job_create(module, use);
	job->job.run = run_names;
	job->job.finish = finish_names;
	job->elf = module->elf;
	module->names_tried = true;
	return module->names_job = jobs_submit(modules->jobs, &job->job);
}
