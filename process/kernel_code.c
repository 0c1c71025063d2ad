// kallsyms gives no sizes, and only the present state. The kernel reports programs as they come and go, with their
// sizes. It reports no modules, so their list is checked again before a frame in one is named.
#include "process/kernel_code.h"

#include <bpf/bpf.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "base/alloc.h"

#define PROGRAMS_MODULE "bpf"
#define MAX_FUNCTIONS 256 // In one program; the kernel's limit.
#define MAX_LISTED_PROGRAMS 16384
#define MAX_ENDED_PROGRAMS 4096

struct kernel_job {
	struct job job;
	struct kernel_code *code; // For finish alone.
	bool is_first;
	uint64_t module_list_hash;
	bool has_changed;
	struct symtab *symbols;
	struct range *programs;
	size_t program_count, program_capacity;
	int rc;
	struct error err;
};

// A line is "name size users dependants state address". The users change all the time.
static uint64_t hash_module_list(void)
{
	FILE *file = fopen("/proc/modules", "re");
	uint64_t hash = 0;
	CLEANUP(freep) char *line = NULL;
	for (size_t capacity = 0; file && getline(&line, &capacity, file) > 0;) {
		char *rest = line;
		for (int i = 0; rest; i++) {
			const char *field = strsep(&rest, " ");
			if (i != 2 && i != 3)
				hash = XXH3_64bits_withSeed(field, strlen(field), hash);
		}
	}
	if (file)
		fclose(file);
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
	uint64_t hash = hash_module_list();
	job->has_changed = job->is_first || hash != job->module_list_hash;
	job->module_list_hash = hash;
	if (job->is_first)
		list_programs(job);
	if (job->has_changed)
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

static void release_table(const struct kernel_code *code, struct symtab *table)
{
	if (table != code->first)
		symtab_destroy(table);
}

static void finish(struct job *base)
{
	struct kernel_job *job = (struct kernel_job *)base;
	struct kernel_code *code = job->code;
	code->job = 0;
	code->checked_ns = base->started_ns;
	code->module_list_hash = job->module_list_hash;
	if (job->rc < 0)
		gaps_add_error(code->gaps, GAP_KERNEL_SYMBOLS_UNAVAILABLE, job->rc, &job->err);
	if (job->is_first) {
		code->first = code->modules = job->symbols;
	} else if (job->has_changed) {
		release_table(code, code->earlier_modules);
		code->earlier_modules = code->modules;
		code->modules = job->symbols;
		code->changed_ns = base->finished_ns;
	}
	for (const struct range *range = job->programs; job->program_count; range++, job->program_count--)
		if (range->start < range->end && !ranges_find(&code->programs, range->start, range->end) &&
		    !has_ended(code, *range))
			put_program(code, *range, NULL, 0);
	free(job->programs);
	free(job);
}

static void submit(struct kernel_code *code, bool is_first)
{
	struct kernel_job *job = xmalloc(sizeof(*job));
	*job = (struct kernel_job){ .job = { .run = run, .finish = finish, .urgent = true },
				    .code = code,
				    .is_first = is_first,
				    .module_list_hash = code->module_list_hash };
	code->job = jobs_submit(code->jobs, &job->job);
}

void kernel_code_load(struct kernel_code *code)
{
	submit(code, true);
}

static void release_program(void *item)
{
	struct kernel_program *program = item;
	free(program->name);
	free(program);
}

void kernel_code_free(struct kernel_code *code)
{
	release_table(code, code->modules);
	release_table(code, code->earlier_modules);
	symtab_destroy(code->first);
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

static struct symtab_entry find_in(const struct symtab *table, uint64_t address)
{
	struct symtab_entry entry;
	return table && symtab_find(table, address, &entry) ? entry : (struct symtab_entry){ 0 };
}

job_id kernel_code_find(struct kernel_code *code, uint64_t address, uint64_t time_ns, struct symtab_entry *ret)
{
	*ret = (struct symtab_entry){ 0 };
	if (!code->first)
		return code->job;
	struct symtab_entry first = find_in(code->first, address);
	if (first.name && strcmp(first.module, KERNEL_MODULE) == 0) {
		*ret = first;
		return 0;
	}
	const struct kernel_program *program = find_program(code, address, time_ns);
	if (program) {
		const char *name = program->name ?: first.start == program->range.start ? first.name : NULL;
		if (code->follows_programs && program->from_ns <= time_ns)
			*ret = (struct symtab_entry){ program->range.start, program->range.end, name, PROGRAMS_MODULE };
		return 0;
	}

	if (time_ns > code->checked_ns) {
		if (!code->job)
			submit(code, false);
		return code->job;
	}
	struct symtab_entry now = find_in(code->modules, address);
	struct symtab_entry before = time_ns < code->changed_ns ? find_in(code->earlier_modules, address) : now;
	if (now.name && strcmp(now.module, PROGRAMS_MODULE) != 0 &&
	    (!before.name || (before.start == now.start && strcmp(before.name, now.name) == 0)))
		*ret = now;
	return 0;
}
