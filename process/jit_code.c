#include "process/jit_code.h"

#include "image/elf_file.h"
#include "linux/clock.h"
#include "linux/code_memory.h"
#include "linux/yama.h"
#include "process/model.h"
#include "symbolize/clr_stubs.h"

#define TRANSIENT_LIFE_NS (20 * NS_PER_MS)
#define LONGEST_LIFE_NS (10 * NS_PER_S)
#define MAX_CODE_PER_PROCESS 100000
#define MAX_READS_PER_JOB 64

struct memory_job {
	struct job job;
	struct process *process;
	struct code_memory *memory;
	bool opened;
	int open_result;
	uint64_t asked_ns;
};

struct method_read {
	uint64_t region_start, region_end, address, time_ns;
	int result; // -EALREADY if another read has covered it.
	struct jit_extent extent;
	struct jit_method *method;
	const char *stub_name;
	struct range stub;
};

// Waking a thread and the pipeline costs more than reading a method, so a job reads all that are wanted by then.
struct method_job {
	struct memory_job memory;
	struct method_read *reads;
	size_t count, capacity;
};

struct peek_job {
	struct memory_job memory;
	struct code_peek *peek, peeked;
};

static bool read_memory(void *context, uint64_t address, void *bytes, size_t size)
{
	struct memory_job *job = context;
	if (!job->memory && !job->opened) {
		job->open_result = code_memory_create(job->job.owner, &job->memory);
		job->opened = true;
	}
	return job->memory && code_memory_read(job->memory, address, bytes, size, job->asked_ns);
}

static job_id submit(struct process *process, struct memory_job *job)
{
	job->job.owner = process->pid;
	job->job.urgent = true;
	job->process = process_ref(process);
	job->memory = process->jit_code.memory;
	job->asked_ns = process->model->now_ns;
	process->jit_code.memory_job_count++;
	return jobs_submit(process->model->jobs, &job->job);
}

static void job_destroy(struct memory_job *job)
{
	struct process *process = job->process;
	process->jit_code.memory_job_count--;
	if (job->opened && !process->jit_code.memory) {
		process->jit_code.memory_unreadable = !job->memory;
		process->jit_code.memory = job->memory;
	} else if (job->opened) {
		code_memory_destroy(job->memory);
	}
	struct error err;
	if ((job->open_result == -EACCES || job->open_result == -EPERM) && yama_check(&err) < 0)
		gaps_add(process->model->gaps, &(struct gap){ .kind = GAP_JIT_MEMORY_DENIED,
							      .pid = process->pid,
							      .process_name = basename(process->program ?: ""),
							      .cause = err.cause,
							      .remedy = err.remedy });
	process_unref(process);
	free(job);
}

static void read_method(struct memory_job *job, struct method_read *read)
{
	read->result = jit_method_create(ELF_MACHINE, read_memory, job, read->region_start, read->address,
					 &read->extent, &read->method);
	if (read->result != -ENOENT)
		return;
	uint8_t code[2 * CLR_STUB_MAX_SIZE];
	uint64_t start = read->address - MIN(read->address - read->region_start, CLR_STUB_MAX_SIZE);
	size_t size = MIN(read->region_end - start, sizeof(code));
	if (read_memory(job, start, code, size))
		read->stub_name =
			clr_stub_find(ELF_MACHINE, cursor_over(code, size), read->address - start, &read->stub);
	read->stub = (struct range){ start + read->stub.start, start + read->stub.end };
}

static void run_methods(struct job *base)
{
	struct method_job *job = (struct method_job *)base;
	for (struct method_read *read = job->reads; read < job->reads + job->count; read++) {
		const struct method_read *other = job->reads;
		while (other < read &&
		       (other->result || read->address < other->extent.start || read->address >= other->extent.end))
			other++;
		if (other == read)
			read_method(&job->memory, read);
	}
}

// A dynamic method may be replaced at any time, so it is read again: soon at first, then the less often the longer it
// has been there. Serializers and regular expressions keep theirs for good.
static uint64_t transient_expiry_ns(const struct process *process, struct jit_code *code, uint64_t now_ns)
{
	const struct jit_code *before = ranges_find(&process->jit_code.ranges, code->range.start, code->range.end);
	bool same = before && before->method && before->range.start == code->range.start &&
		    before->range.end == code->range.end;
	code->first_read_ns = same ? before->first_read_ns : now_ns;
	return now_ns + MIN(now_ns - code->first_read_ns + TRANSIENT_LIFE_NS, LONGEST_LIFE_NS);
}

static void add_code(struct process *process, const struct method_read *read, uint64_t now_ns)
{
	struct jit_code *code = xcalloc(1, sizeof(*code));
	code->range = (struct range){ read->address, read->address + 1 };
	code->read_ns = now_ns;
	if (read->result == 0) {
		code->method = read->method;
		code->range = (struct range){ read->extent.start, read->extent.end };
		code->good_until_ns = read->extent.transient ? transient_expiry_ns(process, code, now_ns) : UINT64_MAX;
	} else {
		// Only this address, or the stub recognised at it, is known: the space around may get a method at any
		// time.
		code->stub_name = read->stub_name;
		code->range = read->stub_name ? read->stub : code->range;
		code->kind = read->result == -ENOENT ? JIT_CODE_STUBS : JIT_CODE_UNREADABLE;
		if (code->kind == JIT_CODE_UNREADABLE)
			process->model->code_gone_ns = now_ns;
		code->good_until_ns = now_ns + (read->result == -ENOENT ? LONGEST_LIFE_NS : TRANSIENT_LIFE_NS);
	}
	if (process->jit_code.count >= MAX_CODE_PER_PROCESS)
		jit_code_forget(process, 0, UINT64_MAX);
	jit_code_forget(process, code->range.start, code->range.end);
	ranges_add(&process->jit_code.ranges, &code->range);
	process->jit_code.count++;
}

static bool is_readable(const struct process *process)
{
	return !process->jit_code.memory_unreadable && !process->end_ns;
}

static const struct jit_code *find_known(const struct process *process, uint64_t address, uint64_t time_ns)
{
	const struct jit_code *code = ranges_find(&process->jit_code.ranges, address, address + 1);
	return code && (time_ns <= code->good_until_ns || !is_readable(process)) ? code : NULL;
}

static void submit_next(struct process *process)
{
	struct method_job *job = TAKE(process->jit_code.next_job);
	size_t count = 0;
	for (size_t i = 0; job && i < job->count; i++)
		if (is_readable(process) && !find_known(process, job->reads[i].address, job->reads[i].time_ns))
			job->reads[count++] = job->reads[i];
	if (count) {
		job->count = count;
		process->jit_code.job = submit(process, &job->memory);
	} else if (job) {
		free(job->reads);
		free(job);
	}
}

static void finish_methods(struct job *base)
{
	struct method_job *job = (struct method_job *)base;
	struct process *process = process_ref(job->memory.process);
	for (size_t i = 0; i < job->count; i++)
		if (job->reads[i].result != -EALREADY)
			add_code(process, &job->reads[i], base->finished_ns);
	process->jit_code.job = 0;
	free(job->reads);
	job_destroy(&job->memory);
	submit_next(process);
	process_unref(process);
}

static void want_method(struct jit_code_cache *cache, const struct span *span, uint64_t address, uint64_t time_ns)
{
	struct method_job *job = cache->next_job;
	if (!job) {
		job = cache->next_job = xcalloc(1, sizeof(*job));
		job->memory.job = (struct job){ .run = run_methods, .finish = finish_methods };
	}
	for (size_t i = 0; i < job->count; i++)
		if (job->reads[i].address == address)
			return;
	if (job->count < MAX_READS_PER_JOB)
		*ARRAY_PUSH(job->reads, job->count, job->capacity) =
			(struct method_read){ span->start, span->end, address, time_ns, .result = -EALREADY };
}

const struct jit_code *jit_code_find(struct process *process, const struct span *span, uint64_t address,
				     uint64_t time_ns, job_id *ret_job)
{
	const struct jit_code *code = find_known(process, address, time_ns);
	*ret_job = 0;
	if (code)
		return code;
	if (is_readable(process))
		want_method(&process->jit_code, span, address, time_ns);
	if (!process->jit_code.job)
		submit_next(process);
	*ret_job = process->jit_code.job;
	return NULL;
}

void jit_code_confirm(struct process *process, struct range method)
{
	const struct jit_code *code = ranges_find(&process->jit_code.ranges, method.start, method.end);
	if (code && code->good_until_ns != UINT64_MAX)
		jit_code_forget(process, method.start, method.end);
}

void jit_code_forget(struct process *process, uint64_t start, uint64_t end)
{
	for (struct jit_code *code; (code = ranges_take(&process->jit_code.ranges, start, end));
	     process->jit_code.count--) {
		process->mappings.space.version += code->good_until_ns == UINT64_MAX;
		process->jit_code.forgotten_count++;
		jit_method_destroy(code->method);
		free(code);
	}
}

void jit_code_release(struct process *process)
{
	jit_code_forget(process, 0, UINT64_MAX);
	if (!process->jit_code.memory_job_count)
		code_memory_destroy(TAKE(process->jit_code.memory));
}

static void run_peek(struct job *base)
{
	struct code_peek *peeked = &((struct peek_job *)base)->peeked;
	if (read_memory(base, peeked->start, peeked->bytes, sizeof(peeked->bytes)))
		peeked->size = sizeof(peeked->bytes);
	else if (read_memory(base, peeked->start, peeked->bytes, CODE_PEEK_SIZE)) // The mapping ends there.
		peeked->size = CODE_PEEK_SIZE;
}

static void finish_peek(struct job *base)
{
	struct peek_job *job = (struct peek_job *)base;
	job->peeked.read_ns = base->started_ns;
	*job->peek = job->peeked;
	job_destroy(&job->memory);
}

job_id jit_code_peek(struct process *process, uint64_t address, uint64_t written_ns, struct code_peek *peek,
		     struct cursor *ret)
{
	uint64_t offset = address % CODE_PEEK_SIZE, start = address - offset;
	if (peek->process_serial == process->serial && peek->start == start && peek->read_ns >= written_ns) {
		if (peek->size > offset)
			*ret = cursor_over(peek->bytes + offset, MIN(peek->size - offset, MANAGED_CODE_PEEK));
		return 0;
	}
	if (!peek->job && is_readable(process)) {
		struct peek_job *job = xcalloc(1, sizeof(*job));
		job->memory.job = (struct job){ .run = run_peek, .finish = finish_peek };
		job->peeked.process_serial = process->serial;
		job->peeked.start = start;
		job->peek = peek;
		peek->job = submit(process, &job->memory);
	}
	return peek->job;
}
