#include "process/perf_map_follower.h"

#include <xxhash.h>

#include "linux/clock.h"
#include "linux/perf_map_file.h"
#include "process/model.h"
#include "symbolize/perf_map.h"

#define READ_SIZE (512 * 1024)
#define READ_INTERVAL_NS (10 * NS_PER_MS)
#define SEARCH_INTERVAL_NS (200 * NS_PER_MS)
#define MAX_READ_RATE (64 << 20) // Bytes a second, after the first second's worth: no JIT writes faster.
#define TAIL_SIZE 256

struct perf_map_follower {
	int fd, adopted_fd;
	bool was_adopted;
	uint64_t offset;       // Of the first line that has not been taken.
	uint64_t tail_hash;    // Of the bytes before it.
	uint64_t caught_up_ns; // When a reading last reached the end, or found no map.
	uint64_t lines_from_ns;
	uint64_t first_read_ns, bytes_read;
	job_id job;
};

struct read_job {
	struct job job;
	struct process *process;
	int fd;
	uint64_t offset, tail_hash;
	size_t tail_size; // The text starts this far before the offset.
	struct buffer text;
};

static struct perf_map_follower *follower_of(struct process *process)
{
	if (!process->perf_map) {
		process->perf_map = xmalloc(sizeof(*process->perf_map));
		*process->perf_map = (struct perf_map_follower){ .fd = -1, .adopted_fd = -1 };
	}
	return process->perf_map;
}

void perf_map_forget(struct process *process)
{
	struct perf_map_follower *follower = process->perf_map;
	if (!follower || follower->job)
		return;
	process->perf_map = NULL;
	jobs_close(process->model->jobs, &follower->fd);
	jobs_close(process->model->jobs, &follower->adopted_fd);
	free(follower);
}

static void read_text(struct read_job *job, uint64_t file_size)
{
	size_t tail_size = MIN(job->offset, TAIL_SIZE), wanted = tail_size + MIN(file_size - job->offset, READ_SIZE);
	ssize_t got = wanted ? pread(job->fd, buffer_reserve(&job->text, wanted), wanted, job->offset - tail_size) : 0;
	job->text.size = MAX(got, 0);
	job->tail_size = MIN(tail_size, job->text.size);
}

static void run_read(struct job *base)
{
	struct read_job *job = (struct read_job *)base;
	if (job->fd < 0)
		job->fd = perf_map_file_open(base->owner);
	struct stat status;
	if (job->fd < 0 || fstat(job->fd, &status) < 0)
		return;
	if ((uint64_t)status.st_size < job->offset) // It was switched off and on again.
		job->offset = 0;
	read_text(job, status.st_size);
	// Java writes the whole map anew each time that it is asked for one.
	if (job->offset && XXH3_64bits(job->text.data, job->tail_size) != job->tail_hash) {
		job->offset = job->text.size = 0;
		read_text(job, status.st_size);
	}
}

static struct symbol *symbol_of_line(struct process *process, const struct perf_map_line *line)
{
	struct range range = { line->start, line->start + line->size };
	CLEANUP(freep) char *name = xstrndup(line->name, line->name_length);
	CLEANUP(method_name_free) struct method_name method = { 0 };
	if (process->runtime.is_dotnet && line->size <= UINT32_MAX && perf_map_split_method(name, &method))
		return symbol_create_method(range, code_names_assembly_named(&process->names, method.assembly, NULL),
					    method.type, method.name, method.signature);
	return symbol_create_alone(range, perf_map_describe_stub(name) ?: name, REGION_GENERATED);
}

static void note_refusal(const struct process *process, int code)
{
	enum gap_kind kind = code == -EPERM    ? GAP_PERF_MAP_FOREIGN
			     : code == -EINVAL ? GAP_PERF_MAP_NOT_REGULAR
					       : GAP_PERF_MAP_STALE;
	if (code == -EPERM || code == -EINVAL || code == -ESTALE)
		gaps_add(process->model->gaps, &(struct gap){ .kind = kind, .pid = process->pid });
}

static void finish_read(struct job *base)
{
	struct read_job *job = (struct read_job *)base;
	struct process *process = job->process;
	struct perf_map_follower *follower = process->perf_map;
	const struct model_listener *listener = &process->model->listener;

	struct cursor text = cursor_at(cursor_over(job->text.data, job->text.size), job->tail_size);
	size_t size = text.left;
	bool has_line = size && memchr(text.pos, '\n', size);
	struct perf_map_line line;
	while (perf_map_next(&text, &line)) {
		struct symbol *symbol = symbol_of_line(process, &line);
		symbol->listed_ns = base->started_ns;
		if (symbol->assembly && process->runtime.jit_source != JIT_FROM_PERF_MAP)
			symbol_unref(symbol); // Events say more of a method.
		else
			listener->code_named(listener->context, process, symbol, follower->lines_from_ns);
	}

	note_refusal(process, job->fd);
	if (size > PERF_MAP_MAX_LINE && !has_line)
		gaps_add(process->model->gaps, &(struct gap){ .kind = GAP_PERF_MAP_LONG_LINES, .pid = process->pid });
	follower->job = 0;
	follower->fd = MAX(job->fd, -1);
	follower->offset = job->offset + size - text.left;
	size_t taken = job->text.size - text.left, tail_size = MIN(taken, TAIL_SIZE);
	if (taken)
		follower->tail_hash = XXH3_64bits(job->text.data + taken - tail_size, tail_size);
	follower->first_read_ns = follower->bytes_read ? follower->first_read_ns : base->started_ns;
	follower->bytes_read += size;
	if (size < READ_SIZE) {
		follower->caught_up_ns = base->started_ns;
		follower->lines_from_ns = follower->fd >= 0 ? base->started_ns : 0;
	}
	process_unref(process);
	buffer_free(&job->text);
	free(job);
}

static bool is_due(const struct process *process, const struct perf_map_follower *follower)
{
	uint64_t now_ns = process->model->now_ns;
	if (follower->fd < 0)
		return !process->end_ns && now_ns >= follower->caught_up_ns + SEARCH_INTERVAL_NS;
	return now_ns >= follower->caught_up_ns + READ_INTERVAL_NS &&
	       follower->bytes_read / MAX_READ_RATE <= (now_ns - MIN(now_ns, follower->first_read_ns)) / NS_PER_S;
}

job_id perf_map_follow(struct process *process, uint64_t time_ns)
{
	bool was_adopted = process->perf_map && process->perf_map->was_adopted;
	if (!process->model->use_perf_maps || (process->runtime.jit_source != JIT_FROM_PERF_MAP && !was_adopted))
		return 0;
	struct perf_map_follower *follower = follower_of(process);
	if (!follower->job && follower->adopted_fd >= 0) {
		jobs_close(process->model->jobs, &follower->fd);
		*follower =
			(struct perf_map_follower){ .fd = follower->adopted_fd, .adopted_fd = -1, .was_adopted = true };
	}
	if (follower->caught_up_ns >= time_ns)
		return 0;
	if (!follower->job && is_due(process, follower)) {
		struct read_job *job = xcalloc(1, sizeof(*job));
		job->job = (struct job){ .run = run_read, .finish = finish_read, .owner = process->pid };
		job->process = process_ref(process);
		job->fd = follower->fd;
		job->offset = follower->offset;
		job->tail_hash = follower->tail_hash;
		follower->job = jobs_submit(process->model->jobs, &job->job);
	}
	return follower->job;
}

void perf_map_adopt(struct process *process, int fd)
{
	struct perf_map_follower *follower = follower_of(process);
	jobs_close(process->model->jobs, &follower->adopted_fd);
	follower->adopted_fd = fd;
	follower->was_adopted = true;
}
