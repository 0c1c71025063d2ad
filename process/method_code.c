#include "process/method_code.h"

#include "image/elf_file.h"
#include "linux/clock.h"
#include "linux/code_memory.h"
#include "process/model.h"
#include "symbolize/unmapped_code.h"

struct code_job {
	struct job job;
	struct process *process; // For finish alone, like the method.
	struct symbol *method;
	struct range range;
	uint8_t *code;	     // NULL until it is read.
	struct line_map map; // Empty if the code is only to be kept.
};

static void run_job(struct job *base)
{
	struct code_job *job = (struct code_job *)base;
	size_t size = job->range.end - job->range.start;
	if (!job->code) {
		job->code = xmalloc(size);
		CLEANUP(code_memory_destroyp) struct code_memory *memory = NULL;
		if (code_memory_create(base->owner, &memory) < 0 ||
		    !code_memory_read(memory, job->range.start, job->code, size, clock_now_ns()))
			free(TAKE(job->code));
	}
	if (job->code)
		unmapped_code_assign(ELF_MACHINE, &job->map, cursor_over(job->code, size));
}

static void finish_job(struct job *base)
{
	struct code_job *job = (struct code_job *)base;
	struct symbol *method = job->method;
	bool is_valid = method->il_map->code || (!method->stale && !job->process->replaced);
	if (is_valid && job->map.count)
		il_map_replace(&method->il_map, &job->map, false);
	else if (is_valid && job->code)
		il_map_keep_code(method->il_map, TAKE(job->code), job->range.end - job->range.start);
	method->il_map->has_unmapped_code = method->il_map->code;
	method->il_map->code_job = 0;
	job->process->lines.code_job_count--;
	symbol_unref(method);
	process_unref(job->process);
	line_map_free(&job->map);
	free(job->code);
	free(job);
}

static job_id submit(struct process *process, struct symbol *method, bool decodes)
{
	struct il_map *map = method->il_map;
	if (map->code_job || !map->has_unmapped_code || (!map->code && (method->stale || process->end_ns)) ||
	    method->range.end - method->range.start > UNMAPPED_CODE_MAX_SIZE)
		return map->code_job;
	struct code_job *job = xmalloc(sizeof(*job));
	*job = (struct code_job){ { .run = run_job, .finish = finish_job, .owner = process->pid },
				  process_ref(process),
				  symbol_ref(method),
				  .range = method->range,
				  .code = map->code ? xmemdup(map->code, map->code_size) : NULL };
	if (decodes)
		il_map_unpack(map, &job->map);
	process->lines.code_job_count++;
	return map->code_job = jobs_submit(process->model->jobs, &job->job);
}

job_id method_code_follow(struct process *process, struct symbol *method)
{
	return submit(process, method, true);
}

void method_code_save(struct process *process, struct symbol *method)
{
	submit(process, method, !il_maps_have_room_for_code());
}
