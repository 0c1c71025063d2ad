#include "record/calls/finder.h"

#include <stdio.h>

#include "base/memory_budget.h"
#include "base/text.h"
#include "record/sources/own_processes.h"

#define MAX_PENDING_METHODS 65536

struct searched_target {
	struct process *process; // A counted reference.
	struct map searched;	 // Its mappings by start, and its assemblies by id.
	struct map numbers;	 // One more than a function's number, by function_key.
	struct map async_rows;	 // By module and row, for the instantiations of generic methods.
	uint64_t code_version, span_count;
	// A rundown lists the methods before their assemblies.
	struct symbol **pending;
	size_t pending_count, pending_capacity;
};

struct search_job {
	struct job job;
	struct call_finder *finder; // NULL once nobody waits for it.
	LIST_ENTRY(search_job) link;
	uint64_t process_serial, module_id;
	struct mapping mapping; // Of a native file. It has the path of either kind.
	char *program;
	struct pdb_reference pdb;
	struct call_patterns patterns;
	struct call_search search;
};

struct call_finder {
	const struct source_context *context;
	const struct call_patterns *patterns;
	struct model *model;
	struct placer *placer;
	struct own_processes own;
	struct map targets; // By the process's serial.
	LIST_HEAD(, search_job) jobs;
	struct found_function *functions;
	size_t function_count, function_capacity;
	unsigned unmatched;
	struct near_names near[MAX_CALL_PATTERNS];
	char *suggestions[MAX_CALL_PATTERNS]; // Of the gaps that are open.
};

struct call_finder *call_finder_create(const struct source_context *context, struct placer *placer)
{
	struct call_finder *finder = xmalloc(sizeof(*finder));
	*finder = (struct call_finder){
		context, context->settings->calls,    pipeline_model(context->pipeline),
		placer,	 own_processes_find(context), .unmatched = (1U << context->settings->calls->count) - 1
	};
	return finder;
}

static void target_destroy(struct searched_target *target)
{
	while (target->pending_count)
		symbol_unref(target->pending[--target->pending_count]);
	free(target->pending);
	map_free(&target->searched);
	map_free(&target->numbers);
	map_free(&target->async_rows);
	process_unref(target->process);
	free(target);
}

void call_finder_destroy(struct call_finder *finder)
{
	if (!finder)
		return;
	struct search_job *job;
	LIST_FOREACH(job, &finder->jobs, link)
		job->finder = NULL;
	struct searched_target *target;
	MAP_FOR_EACH(target, &finder->targets)
		target_destroy(target);
	map_free(&finder->targets);
	for (size_t i = 0; i < finder->function_count; i++) {
		buffer_free(&finder->functions[i].names);
		free(finder->functions[i].title);
		process_unref(finder->functions[i].process);
	}
	for (size_t i = 0; i < MAX_CALL_PATTERNS; i++)
		free(finder->suggestions[i]);
	free(finder->functions);
	free(finder);
}

static struct searched_target *target_of(struct call_finder *finder, struct process *process)
{
	struct searched_target *target = map_find_or_add(&finder->targets, process->serial, sizeof(*target));
	target->process = target->process ?: process_ref(process);
	return target;
}

// Each instantiation of a generic method has code of its own.
static uint64_t function_key(const struct call_match *match)
{
	return match->native_size  ? match->code
	       : match->is_generic ? match->method_id
				   : hash_pair(match->module_id, match->row);
}

static void take_match(struct call_finder *finder, struct searched_target *target, struct call_match *match)
{
	struct process *process = target->process;
	finder->unmatched &= ~match->patterns;
	uint64_t row_key = hash_pair(match->module_id, match->row);
	if (match->is_async)
		map_put(&target->async_rows, row_key, target);
	match->is_async = map_get(&target->async_rows, row_key);
	if (!function_key(match)) {
		gaps_add(
			&finder->context->summary->gaps,
			&(struct gap){ .kind = GAP_CALLS_OF_GENERIC, .pid = process->pid, .subject = match->function });
		return;
	}
	size_t count = (size_t)map_get(&target->numbers, function_key(match));
	if (!count && finder->function_count == MAX_CALL_FUNCTIONS) {
		gaps_add(&finder->context->summary->gaps,
			 &(struct gap){ .kind = GAP_CALLS_UNAVAILABLE,
					.pid = process->pid,
					.cause = "too many functions have matched in this recording" });
		return;
	}
	if (!count) {
		struct found_function *found =
			ARRAY_PUSH(finder->functions, finder->function_count, finder->function_capacity);
		*found = (struct found_function){ .title = xasprintf("%s%s", match->function, match->parameters),
						  .process = process_ref(process) };
		text_to_utf16z(&found->names, match->function);
		text_to_utf16z(&found->names, match->parameters);
		map_put(&target->numbers, function_key(match), (void *)(count = finder->function_count));
	}
	struct placed_process placed = { process->serial, MAX(process->start_ns, finder->model->gaps->start_ns),
					 process->pid, process->runtime.reached.version };
	placer_add(finder->placer, &placed, count - 1, *match);
	match->function = match->parameters = NULL;
}

static void take_search(struct call_finder *finder, struct searched_target *target, struct call_search *search)
{
	for (size_t i = 0; i < search->count; i++)
		take_match(finder, target, &search->matches[i]);
	for (size_t i = 0; i < finder->patterns->count; i++)
		for (size_t j = 0; j < search->near[i].count; j++)
			near_names_add(&finder->near[i], &search->near[i].items[j]);
}

static void run_search(struct job *base)
{
	struct search_job *job = (struct search_job *)base;
	if (job->module_id)
		call_search_assembly(&job->search, base->owner, job->program, job->module_id, job->mapping.path,
				     job->pdb);
	else
		call_search_native(&job->search, base->owner, &job->mapping);
	memory_take_table_refusal();
}

static void finish_search(struct job *base)
{
	CLEANUP(freep) struct search_job *job = (struct search_job *)base;
	struct searched_target *target = job->finder ? map_get(&job->finder->targets, job->process_serial) : NULL;
	if (job->finder)
		LIST_REMOVE(job, link);
	if (target)
		take_search(job->finder, target, &job->search);
	call_search_free(&job->search);
	free((char *)job->mapping.path);
	free(job->program);
}

static void submit_search(struct call_finder *finder, const struct process *process, struct mapping mapping,
			  const struct assembly *assembly)
{
	struct search_job *job = xmalloc(sizeof(*job));
	*job = (struct search_job){ { .run = run_search, .finish = finish_search, .owner = process->pid },
				    finder,
				    .process_serial = process->serial,
				    .module_id = assembly ? assembly->id : 0,
				    .mapping = mapping,
				    .program = process->program ? xstrdup(process->program) : NULL,
				    .patterns = *finder->patterns,
				    .search = { &job->patterns, .unmatched = finder->unmatched } };
	job->mapping.path = xstrdup(mapping.path);
	if (assembly && assembly->pdb_path) {
		snprintf(job->pdb.path, sizeof(job->pdb.path), "%s", assembly->pdb_path);
		memcpy(job->pdb.signature, assembly->pdb_signature, GUID_SIZE);
	}
	job->job.urgent = assembly && process_assembly_role(process, mapping.path) != ASSEMBLY_FRAMEWORK;
	LIST_INSERT_HEAD(&finder->jobs, job, link);
	jobs_submit(finder->model->jobs, &job->job);
}

static void search_new_files(struct call_finder *finder, struct searched_target *target)
{
	const struct process *process = target->process;
	const struct address_space *space = &process->mappings.space;
	if (target->code_version != space->version || target->span_count != space->count) {
		target->code_version = space->version;
		target->span_count = space->count;
		for (const struct span *span = space->spans; span && span < space->spans + space->count; span++)
			if (span->module && span->module->file.inode && !strstr(span->module->path, ".dll") &&
			    !map_put(&target->searched, hash_pair(span->module->serial, span->start), target))
				submit_search(finder, process,
					      (struct mapping){ span->start, span->end, span->offset,
								span->module->file, .path = span->module->path },
					      NULL);
	}
	const struct assembly *assembly;
	MAP_FOR_EACH(assembly, &process->names.assemblies)
		if (assembly->path && assembly_has_runtime_id(assembly) &&
		    !map_put(&target->searched, assembly->id, target))
			submit_search(finder, process, (struct mapping){ .path = assembly->path }, assembly);
}

static void search_pending_methods(struct call_finder *finder, struct searched_target *target)
{
	size_t kept = 0;
	for (size_t i = 0; i < target->pending_count; i++) {
		struct symbol *symbol = target->pending[i];
		if (!symbol->assembly->path) {
			target->pending[kept++] = symbol;
			continue;
		}
		struct dotnet_method method = { .id = symbol->method_id,
						.module_id = symbol->assembly->id,
						.start = symbol->range.start,
						.token = symbol->token,
						.flags = symbol->flags,
						.type = symbol->type,
						.name = symbol->name,
						.signature = symbol->signature };
		CLEANUP(call_search_free) struct call_search search = { .patterns = finder->patterns };
		if (!dotnet_method_is_dynamic(&method))
			call_search_method(&search, &method, symbol->assembly->path);
		take_search(finder, target, &search);
		symbol_unref(symbol);
	}
	target->pending_count = kept;
}

void call_finder_see_method(struct call_finder *finder, struct process *process, struct symbol *method)
{
	if (process->end_ns || !call_patterns_may_match(finder->patterns, method->type, method->name))
		return;
	struct searched_target *target = target_of(finder, process);
	if (target->pending_count < MAX_PENDING_METHODS)
		*ARRAY_PUSH(target->pending, target->pending_count, target->pending_capacity) = symbol_ref(method);
}

static void forget_ended(struct call_finder *finder)
{
	for (bool has_found = true; has_found;) {
		struct searched_target *target, *ended = NULL;
		MAP_FOR_EACH(target, &finder->targets)
			ended = target->process->end_ns ? target : ended;
		if ((has_found = ended)) {
			placer_forget(finder->placer, ended->process->serial);
			target_destroy(map_remove(&finder->targets, ended->process->serial));
		}
	}
}

bool call_finder_advance(struct call_finder *finder, uint64_t now_ns)
{
	forget_ended(finder);
	bool is_settled = !finder->context->dotnet || dotnet_is_settled(finder->context->dotnet);
	struct process *process;
	MAP_FOR_EACH(process, &finder->model->processes) {
		if (!process->selected || process->end_ns || process->is_launcher ||
		    own_processes_include(&finder->own, process))
			continue;
		struct searched_target *target = target_of(finder, process);
		const struct process_runtime *runtime = &process->runtime;
		is_settled &= !process_scan(process) && !process_runtime_names_are_coming(runtime, now_ns);
		search_new_files(finder, target);
		search_pending_methods(finder, target);
	}
	return is_settled && LIST_EMPTY(&finder->jobs);
}

const struct found_function *call_finder_function(const struct call_finder *finder, uint32_t number)
{
	return number < finder->function_count ? &finder->functions[number] : NULL;
}

void call_finder_report_unmatched(struct call_finder *finder, uint64_t now_ns)
{
	for (size_t i = 0; i < finder->patterns->count; i++) {
		bool is_unmatched = finder->unmatched >> i & 1;
		if (is_unmatched == !!finder->suggestions[i])
			continue;
		struct buffer near = { 0 };
		near_names_put(&near, &finder->near[i]);
		CLEANUP(freep) char *earlier = finder->suggestions[i];
		CLEANUP(freep) char *suggestion = buffer_string(&near);
		gaps_add(&finder->context->summary->gaps, &(struct gap){ .kind = GAP_CALLS_UNMATCHED,
									 .subject = finder->patterns->items[i].text,
									 .suggestion = earlier ?: suggestion,
									 .until_ns = is_unmatched ? 0 : now_ns });
		finder->suggestions[i] = is_unmatched ? TAKE(suggestion) : NULL;
	}
}
