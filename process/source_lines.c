#include "process/source_lines.h"

#include <stdio.h>
#include <xxhash.h>

#include "base/memory_budget.h"
#include "base/text.h"
#include "events/await_site.h"
#include "linux/proc.h"
#include "process/method_code.h"
#include "process/model.h"
#include "symbolize/pdb_search.h"
#include "symbolize/r2r_il_map.h"

#define MAX_SEARCHES 4096  // Of a process.
#define MAX_TYPE_SIZE 1024 // Of a state machine whose awaits are written.
#define MAX_EARLY_CODE_JOBS 64

// A job works on a copy.
struct assembly_search {
	uint64_t key;
	char *path;
	enum {
		SEARCH_PENDING,
		SEARCH_RUNNING,
		SEARCH_PUT_OFF, // Until a stack touches the assembly.
		SEARCH_DONE,
	} phase;
	bool is_needed;
	struct found_pdb found;
};

struct search_job {
	struct job job;
	struct process *process; // For finish alone.
	pid_t parent_pid;
	bool reads_awaits;
	char *program;
	struct assembly_search *searches;
	size_t count, capacity;
};

static _Atomic size_t pdb_bytes; // Of all processes.

// The framework ships without PDBs. This must hold before the app's .deps.json is read, so it takes surer signs than
// the assembly's role alone.
static bool is_framework(const struct process *process, const char *path)
{
	static const char prefix[] = "System.";
	return (strstr(path, "/shared/Microsoft.") || text_starts_with(basename(path), prefix)) &&
	       process_assembly_role(process, path) != ASSEMBLY_APP;
}

static void release_search(struct assembly_search *search)
{
	pdb_bytes -= found_pdb_size(&search->found);
	found_pdb_free(&search->found);
	free(search->path);
}

static void run_search(struct pdb_search *files, struct assembly_search *search)
{
	struct found_pdb *found = &search->found;
	if (!search->is_needed && pdb_bytes > memory_share(MEMORY_LINES) / 4)
		return;
	search->phase = SEARCH_DONE;
	pdb_search_find(files, search->path, found);
	memory_take_table_refusal(); // The outcome tells of it.
	if (!found_pdb_size(found))
		return;
	pdb_bytes += found_pdb_size(found);
	if (memory_share_holds(MEMORY_LINES, pdb_bytes))
		return;
	pdb_bytes -= found_pdb_size(found);
	found_pdb_free(found);
	found->state = PDB_UNUSABLE;
	found->detail = xstrdup("its PDB did not fit in the recorder's memory for lines");
}

static void run_job(struct job *base)
{
	struct search_job *job = (struct search_job *)base;
	// A short process is gone by now, but its parent is likely to see the same files. Their ids are checked.
	CLEANUP(closep) int root_fd = proc_open_root(base->owner);
	bool has_ended = root_fd < 0;
	if (root_fd < 0 && job->parent_pid)
		root_fd = proc_open_root(job->parent_pid);
	if (root_fd < 0)
		root_fd = proc_open_root(0);
	CLEANUP(pdb_search_free)
	struct pdb_search files = { root_fd, job->program, has_ended, .reads_awaits = job->reads_awaits };
	for (size_t i = 0; i < job->count; i++)
		run_search(&files, &job->searches[i]);
}

static void finish_job(struct job *base)
{
	struct search_job *job = (struct search_job *)base;
	struct source_lines *lines = &job->process->lines;
	for (size_t i = 0; i < job->count; i++) {
		struct assembly_search *copy = &job->searches[i], *search = map_get(&lines->searches, copy->key);
		if (search && copy->phase == SEARCH_DONE) {
			search->phase = SEARCH_DONE;
			search->found = copy->found;
			copy->found = (struct found_pdb){ 0 };
		} else if (search) {
			search->phase = SEARCH_PUT_OFF;
		}
		release_search(copy);
	}
	lines->job = 0;
	process_unref(job->process);
	free(job->searches);
	free(job->program);
	free(job);
}

void source_lines_search(struct process *process)
{
	struct source_lines *lines = &process->lines;
	if (!lines->has_pending || lines->job)
		return;
	struct search_job *job = xcalloc(1, sizeof(*job));
	job->job = (struct job){ .run = run_job, .finish = finish_job, .owner = process->pid };
	job->process = process_ref(process);
	job->parent_pid = process->parent_pid;
	job->reads_awaits = process->model->reads_awaits;
	job->program = process->program ? xstrdup(process->program) : NULL;
	struct assembly_search *search;
	MAP_FOR_EACH(search, &lines->searches) {
		if (search->phase != SEARCH_PENDING)
			continue;
		search->phase = SEARCH_RUNNING;
		struct assembly_search *copy = ARRAY_PUSH(job->searches, job->count, job->capacity);
		*copy = *search;
		copy->path = xstrdup(search->path);
	}
	lines->has_pending = false;
	lines->job = jobs_submit(process->model->jobs, &job->job);
}

// Adds it if it is new. NULL if there is nothing to look for.
static struct assembly_search *search_of(struct process *process, const struct assembly *assembly)
{
	struct source_lines *lines = &process->lines;
	const char *path = assembly->path;
	if (lines->is_closed || !assembly->pdb_path || is_framework(process, path))
		return NULL;
	uint64_t key = XXH3_64bits(assembly->pdb_signature, GUID_SIZE);
	struct assembly_search *search = map_get(&lines->searches, key);
	if (search || lines->searches.count >= MAX_SEARCHES)
		return search;
	search = xmalloc(sizeof(*search));
	*search = (struct assembly_search){ .key = key, .path = xstrdup(path) };
	struct pdb_reference *reference = &search->found.reference;
	memcpy(reference->signature, assembly->pdb_signature, GUID_SIZE);
	snprintf(reference->path, sizeof(reference->path), "%s", assembly->pdb_path);
	map_put(&lines->searches, key, search);
	lines->has_pending = true;
	return search;
}

void source_lines_see_assembly(struct process *process, const struct assembly *assembly)
{
	search_of(process, assembly);
	if (process->mappings.is_active)
		source_lines_search(process);
}

void source_lines_see_compiled(struct process *process, struct symbol *method)
{
	const struct assembly *assembly = method->assembly;
	if (method->il_map->has_unmapped_code && process->mappings.is_active &&
	    process->lines.code_job_count < MAX_EARLY_CODE_JOBS && assembly->pdb_path &&
	    !is_framework(process, assembly->path))
		method_code_save(process, method);
}

void source_lines_see_precompiled(struct symbol *method, const struct r2r_image *image, const struct pdb_reference *pdb,
				  uint64_t start)
{
	struct assembly *assembly = method->assembly;
	if (!method->token || !pdb)
		return;
	if (!assembly->pdb_path && *pdb->path) {
		assembly->pdb_path = xstrdup(pdb->path);
		assembly->pdb_age = pdb->age;
		memcpy(assembly->pdb_signature, pdb->signature, GUID_SIZE);
	}
	if (*pdb->path && memcmp(assembly->pdb_signature, pdb->signature, GUID_SIZE) != 0)
		return; // Another build has been loaded from the same path.
	CLEANUP(line_map_free) struct line_map map = { 0 };
	r2r_il_map_find(image, start, &map);
	method->il_map = il_map_create(&map, false);
}

static void take_outcome(struct process *process, struct assembly *assembly, const struct found_pdb *found)
{
	if (assembly->pdb_state != PDB_NOT_SOUGHT || found->state == PDB_NOT_SOUGHT)
		return;
	assembly->pdb_state = found->state;
	assembly->pdb_detail = xstrdup(found->detail ?: "");
	assembly->pdb_checksum = xstrdup(found->reference.checksum);
	if (found->state == PDB_OTHER_BUILD || found->state == PDB_UNUSABLE)
		gaps_add(process->model->gaps, &(struct gap){ .kind = GAP_PDB_REFUSED,
							      .subject = basename(assembly->path),
							      .cause = found->detail });
}

static void add_await_sites(struct symbol *method, const struct found_pdb *found)
{
	size_t count;
	const struct il_await *awaits = il_awaits_find(&found->awaits, method->token, &count);
	if (!count || method->await_sites || strlen(method->type) > MAX_TYPE_SIZE)
		return;
	method->await_sites = xcalloc(1, sizeof(*method->await_sites));
	CLEANUP(buffer_free) struct buffer payload = { 0 };
	for (const struct il_await *await = awaits; await < awaits + count; await++) {
		CLEANUP(line_map_free) struct line_map map = { 0 };
		*ARRAY_PUSH(map.runs, map.count, map.capacity) = (struct line_run){ .il_offset = await->il_offset };
		bool has_line = found->pdb && portable_pdb_add_lines(found->pdb, method->token, &map) &&
				map.runs->line && strlen(map.files[map.runs->file]) <= LINE_MAP_MAX_PATH_SIZE;
		payload.size = 0;
		await_site_put(&payload, &(struct await_site){ method->type, await->il_offset,
							       has_line ? map.files[map.runs->file] : "",
							       has_line ? map.runs->line : 0, await->is_task,
							       il_await_callee(&found->awaits, await) });
		buffer_u16(method->await_sites, payload.size);
		buffer_put(method->await_sites, payload.data, payload.size);
	}
}

job_id source_lines_complete(struct process *process, struct symbol *method)
{
	struct assembly *assembly = method->assembly;
	if (!assembly->path)
		return 0;
	struct assembly_search *search = search_of(process, assembly);
	if (search && search->phase != SEARCH_DONE) {
		search->is_needed = true;
		search->phase = search->phase == SEARCH_PUT_OFF ? SEARCH_PENDING : search->phase;
		process->lines.has_pending |= search->phase == SEARCH_PENDING;
		source_lines_search(process);
		return process->lines.job;
	}
	if (search)
		take_outcome(process, assembly, &search->found);
	else if (!assembly->pdb_path && !is_framework(process, assembly->path))
		take_outcome(process, assembly,
			     &(struct found_pdb){ .state = PDB_NOT_BUILT, .detail = (char *)PDB_NOT_BUILT_DETAIL });

	// The PDB need not have been found: an image often lacks it, while whoever reads the trace has it.
	const struct portable_pdb *pdb = search ? search->found.pdb : NULL;
	bool is_wanted =
		pdb || (assembly->pdb_path && process_assembly_role(process, assembly->path) != ASSEMBLY_FRAMEWORK);
	job_id code_job = is_wanted ? method_code_follow(process, method) : method->il_map->code_job;
	if (code_job)
		return code_job;
	if (is_wanted) {
		CLEANUP(line_map_free) struct line_map runs = { 0 };
		il_map_unpack(method->il_map, &runs);
		if (pdb && memory_share_holds(MEMORY_LINES, pdb_bytes + il_map_lines_bytes()))
			portable_pdb_add_lines(pdb, method->token, &runs);
		for (struct line_run *run = runs.runs; run < runs.runs + runs.count; run++)
			if (run->extra_il) // Only lines can tell of several statements.
				*run = (struct line_run){ run->native_offset, .il_offset = IL_OFFSET_NONE };
		il_map_replace(&method->il_map, &runs, true);
	}
	if (search && process_assembly_role(process, assembly->path) != ASSEMBLY_FRAMEWORK)
		add_await_sites(method, &search->found);
	method->il_map->is_complete = true;
	return 0;
}

void source_lines_free(struct source_lines *lines)
{
	struct assembly_search *search;
	MAP_FOR_EACH(search, &lines->searches) {
		release_search(search);
		free(search);
	}
	map_free(&lines->searches);
	*lines = (struct source_lines){ .is_closed = true, .code_job_count = lines->code_job_count };
}
