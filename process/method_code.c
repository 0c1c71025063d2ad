#include "process/method_code.h"

#include <fcntl.h>

#include "base/file.h"
#include "linux/proc.h"
#include "process/model.h"
#include "symbolize/unmapped_code.h"

struct code_job {
	struct job job;
	struct process *process; // For finish alone, like the method.
	struct symbol *method;
	struct range range;
	struct line_map map;
};

static void run_job(struct job *base)
{
	struct code_job *job = (struct code_job *)base;
	size_t size = job->range.end - job->range.start;
	CLEANUP(freep) uint8_t *code = xmalloc(size);
	CLEANUP(closep) int fd = proc_open(base->owner, "mem", O_RDONLY);
	if (fd >= 0 && file_read_at(fd, code, size, job->range.start) == 0)
		unmapped_code_assign(&job->map, cursor_over(code, size));
}

static void finish_job(struct job *base)
{
	struct code_job *job = (struct code_job *)base;
	struct symbol *method = job->method;
	if (!method->stale && !job->process->replaced)
		il_map_replace(&method->il_map, &job->map, false);
	method->il_map->has_unmapped_code = false;
	method->il_map->code_job = 0;
	job->process->lines.code_job_count--;
	symbol_unref(method);
	process_unref(job->process);
	line_map_free(&job->map);
	free(job);
}

job_id method_code_follow(struct process *process, struct symbol *method)
{
	struct il_map *map = method->il_map;
	if (map->code_job || !map->has_unmapped_code || method->stale || process->end_ns ||
	    method->range.end - method->range.start > UNMAPPED_CODE_MAX_SIZE)
		return map->code_job;
	struct code_job *job = xmalloc(sizeof(*job));
	*job = (struct code_job){ { .run = run_job, .finish = finish_job, .owner = process->pid },
				  process_ref(process),
				  symbol_ref(method),
				  .range = method->range };
	il_map_unpack(map, &job->map);
	process->lines.code_job_count++;
	return map->code_job = jobs_submit(process->model->jobs, &job->job);
}
