// The kernel names only what is there at present. It reports programs as they come and go, with their sizes. It reports
// no modules, so their list is checked again before a frame in one is named.
#include "process/kernel_code.h"

#include <bpf/bpf.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "base/alloc.h"
#include "base/text.h"

#define GENERATED_MODULE_PREFIX "__builtin__" // Of ftrace's and kprobes' code, which the list of modules lacks.
#define MAX_FUNCTIONS 256		      // In one program; the kernel's limit.
#define MAX_LISTED_PROGRAMS 16384
#define MAX_ENDED_PROGRAMS 4096

struct kernel_job {
	struct job job;
	struct kernel_code *code; // For finish alone.
	bool is_first, uses_bpf;
	uint64_t known_modules_hash;
	struct kernel_module *modules;
	size_t module_count, module_capacity;
	bool has_changed;
	struct bpf_symbols *lookup;
	struct symtab *symbols;
	struct range *programs;
	size_t program_count, program_capacity;
	int rc;
	struct error err;
};

// A line is "name size users dependants state address". The users change all the time.
static void list_modules(struct kernel_job *job)
{
	FILE *file = fopen("/proc/modules", "re");
	CLEANUP(freep) char *line = NULL;
	for (size_t capacity = 0; file && getline(&line, &capacity, file) > 0;) {
		struct kernel_module module = { .name_hash = XXH3_64bits(line, strcspn(line, " ")) };
		char *rest = line;
		for (int i = 0; rest; i++) {
			const char *field = strsep(&rest, " ");
			if (i != 2 && i != 3)
				module.line_hash = XXH3_64bits_withSeed(field, strlen(field), module.line_hash);
		}
		*ARRAY_PUSH(job->modules, job->module_count, job->module_capacity) = module;
	}
	if (file)
		fclose(file);
}

static uint64_t hash_modules(const struct kernel_module *modules, size_t count)
{
	uint64_t hash = 0;
	for (size_t i = 0; i < count; i++)
		hash ^= modules[i].line_hash;
	return hash;
}

// It needs CAP_SYS_ADMIN.
static void list_programs(struct kernel_job *job)
{
	for (__u32 id = 0; job->program_count < MAX_LISTED_PROGRAMS && bpf_prog_get_next_id(id, &id) == 0;) {
		CLEANUP(closep) int fd = bpf_prog_get_fd_by_id(id);
		__u64 starts[MAX_FUNCTIONS] = { 0 };
		__u32 sizes[MAX_FUNCTIONS] = { 0 }, info_size = sizeof(struct bpf_prog_info);
		struct bpf_prog_info info = { .nr_jited_ksyms = MAX_FUNCTIONS,
					      .jited_ksyms = (uintptr_t)starts,
					      .nr_jited_func_lens = MAX_FUNCTIONS,
					      .jited_func_lens = (uintptr_t)sizes };
		if (fd < 0 || bpf_obj_get_info_by_fd(fd, &info, &info_size) < 0)
			continue;
		for (size_t i = 0; i < MAX_FUNCTIONS && starts[i] && sizes[i]; i++)
			*ARRAY_PUSH(job->programs, job->program_count, job->program_capacity) =
				(struct range){ starts[i], starts[i] + sizes[i] };
	}
}

static void run(struct job *base)
{
	struct kernel_job *job = (struct kernel_job *)base;
	list_modules(job);
	job->has_changed = job->is_first || hash_modules(job->modules, job->module_count) != job->known_modules_hash;
	if (job->is_first) {
		list_programs(job);
		job->lookup = job->uses_bpf ? bpf_symbols_create() : NULL;
		job->uses_bpf = job->lookup;
	}
	if (job->has_changed && !job->uses_bpf)
		job->rc = (job->is_first ? symtab_create_kernel : symtab_create_modules)("/proc/kallsyms",
											 &job->symbols, &job->err);
}

static void put_program(struct kernel_code *code, struct range range, const char *name, uint64_t from_ns)
{
	struct kernel_program *program = xmalloc(sizeof(*program));
	*program = (struct kernel_program){ range, from_ns, UINT64_MAX, name ? xstrdup(name) : NULL };
	ranges_add(&code->programs, &program->range);
}

static bool has_ended(const struct kernel_code *code, struct range range)
{
	for (size_t i = 0; i < code->ended_count; i++)
		if (code->ended[i].range.start < range.end && range.start < code->ended[i].range.end)
			return true;
	return false;
}

static const struct kernel_module *find_module(const struct kernel_code *code, uint64_t name_hash)
{
	for (size_t i = 0; i < code->module_count; i++)
		if (code->modules[i].name_hash == name_hash)
			return &code->modules[i];
	return NULL;
}

void kernel_code_set_modules(struct kernel_code *code, struct kernel_module *modules, size_t count, uint64_t time_ns)
{
	size_t kept_count = 0;
	for (size_t i = 0; i < count; i++) {
		const struct kernel_module *old = find_module(code, modules[i].name_hash);
		bool is_kept = old && old->line_hash == modules[i].line_hash;
		modules[i].since_ns = is_kept ? old->since_ns : UINT64_MAX;
		kept_count += is_kept;
	}
	if (kept_count < code->module_count)
		code->unloaded_ns = time_ns;
	for (size_t i = 0; i < count; i++)
		modules[i].since_ns = MIN(modules[i].since_ns, code->unloaded_ns);
	free(code->modules);
	code->modules = modules;
	code->module_count = count;
}

static void finish(struct job *base)
{
	struct kernel_job *job = (struct kernel_job *)base;
	struct kernel_code *code = job->code;
	code->job = 0;
	code->checked_ns = base->started_ns;
	if (job->rc < 0)
		gaps_add_error(code->gaps, GAP_KERNEL_SYMBOLS_UNAVAILABLE, job->rc, &job->err);
	if (job->is_first) {
		code->functions = (struct kernel_functions){ .lookup = job->lookup, .first = job->symbols };
		code->has_names = job->lookup || job->symbols;
	} else if (job->has_changed) {
		kernel_functions_renew_modules(&code->functions, job->symbols);
	}
	if (job->has_changed)
		kernel_code_set_modules(code, TAKE(job->modules), job->module_count, base->finished_ns);
	free(job->modules);
	for (const struct range *range = job->programs; job->program_count; range++, job->program_count--)
		if (range->start < range->end && !ranges_find(&code->programs, range->start, range->end) &&
		    !has_ended(code, *range))
			put_program(code, *range, NULL, 0);
	free(job->programs);
	free(job);
}

static void submit(struct kernel_code *code, bool is_first, bool uses_bpf)
{
	struct kernel_job *job = xmalloc(sizeof(*job));
	*job = (struct kernel_job){ .job = { .run = run, .finish = finish, .urgent = true },
				    .code = code,
				    .is_first = is_first,
				    .uses_bpf = uses_bpf,
				    .known_modules_hash = hash_modules(code->modules, code->module_count) };
	code->job = jobs_submit(code->jobs, &job->job);
}

void kernel_code_load(struct kernel_code *code, bool may_use_bpf)
{
	submit(code, true, may_use_bpf);
}

static void release_program(void *item)
{
	struct kernel_program *program = item;
	free(program->name);
	free(program);
}

void kernel_code_free(struct kernel_code *code)
{
	kernel_functions_free(&code->functions);
	free(code->modules);
	ranges_clear(&code->programs, release_program);
	kernel_code_forget_past(code, UINT64_MAX);
	free(code->ended);
}

void kernel_code_end_program(struct kernel_code *code, struct range range, const char *name, uint64_t time_ns)
{
	uint64_t from_ns = 0;
	for (struct kernel_program *old; (old = ranges_take(&code->programs, range.start, range.end));) {
		from_ns = MAX(from_ns, old->from_ns);
		release_program(old);
	}
	if (name && code->ended_count < MAX_ENDED_PROGRAMS)
		*ARRAY_PUSH(code->ended, code->ended_count, code->ended_capacity) =
			(struct kernel_program){ range, from_ns, time_ns, xstrdup(name) };
}

void kernel_code_add_program(struct kernel_code *code, struct range range, const char *name, uint64_t time_ns)
{
	kernel_code_end_program(code, range, NULL, time_ns);
	put_program(code, range, name, time_ns);
}

void kernel_code_forget_past(struct kernel_code *code, uint64_t before_ns)
{
	size_t kept = 0;
	for (size_t i = 0; i < code->ended_count; i++) {
		if (code->ended[i].until_ns < before_ns)
			free(code->ended[i].name);
		else
			code->ended[kept++] = code->ended[i];
	}
	code->ended_count = kept;
}

// NULL if no program is known to have been there at any time.
static const struct kernel_program *find_program(const struct kernel_code *code, uint64_t address, uint64_t time_ns)
{
	// The oldest that had not ended yet is the one that was there, if any was.
	for (const struct kernel_program *ended = code->ended; ended && ended < code->ended + code->ended_count;
	     ended++)
		if (ended->range.start <= address && address < ended->range.end && time_ns < ended->until_ns)
			return ended;
	return ranges_find(&code->programs, address, address + 1);
}

// Whether the module that is at an address now was there at that time, which is before the last check.
static bool was_loaded(const struct kernel_code *code, const char *name, uint64_t time_ns)
{
	const struct kernel_module *module = find_module(code, XXH3_64bits(name, strlen(name)));
	if (module)
		return time_ns >= module->since_ns;
	return text_starts_with(name, GENERATED_MODULE_PREFIX);
}

job_id kernel_code_find(struct kernel_code *code, uint64_t address, uint64_t time_ns, struct symtab_entry *ret)
{
	*ret = (struct symtab_entry){ 0 };
	if (!code->has_names)
		return code->job;
	const struct kernel_program *program = find_program(code, address, time_ns);
	if (program) {
		struct symtab_entry now = { program->range.start, .name = program->name };
		if (!now.name)
			now = kernel_functions_find(&code->functions, address);
		if (code->follows_programs && program->from_ns <= time_ns && now.start == program->range.start)
			*ret = (struct symtab_entry){ now.start, program->range.end, now.name, PROGRAMS_MODULE };
		return 0;
	}
	struct symtab_entry now = kernel_functions_find(&code->functions, address);
	if (now.name && strcmp(now.module, KERNEL_MODULE) == 0) {
		*ret = now;
		return 0;
	}
	if (time_ns > code->checked_ns) {
		if (!code->job)
			submit(code, false, code->functions.lookup);
		return code->job;
	}
	if (now.name && was_loaded(code, now.module, time_ns))
		*ret = now;
	return 0;
}
