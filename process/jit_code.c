#include "process/jit_code.h"

#include <fcntl.h>

#include "base/file.h"
#include "linux/clock.h"
#include "process/model.h"
#include "symbolize/clr_stubs.h"

#define TRANSIENT_LIFE_NS (20 * NS_PER_MS)
#define LONGEST_LIFE_NS (10 * NS_PER_S)
#define MAX_CODE_PER_PROCESS 100000

// /proc/PID/mem stays tied to one program, and unlike process_vm_readv it does not wait for a userfaultfd.
struct memory_job {
	struct job job;
	struct process *process;
	int fd;
	bool opened;
	uint64_t region_start, region_end, address;
	int result;
	struct jit_extent extent;
	struct jit_method *method;
	const char *stub_name;
	struct range stub;
	struct code_peek *peek;
	size_t peeked_size;
	uint8_t peeked[];
};

static bool read_memory(void *context, uint64_t address, void *bytes, size_t size)
{
	struct memory_job *job = context;
	if (job->fd < 0 && !job->opened) {
		job->fd = proc_open(job->job.owner, "mem", O_RDONLY);
		job->opened = true;
	}
	return job->fd >= 0 && file_read_at(job->fd, bytes, size, address) == 0;
}

static job_id submit(struct process *process, struct memory_job *job)
{
	job->job.owner = process->pid;
	job->job.urgent = true;
	job->process = process_ref(process);
	job->fd = process->jit_code.memory_fd;
	process->jit_code.memory_job_count++;
	return jobs_submit(process->model->jobs, &job->job);
}

static void job_destroy(struct memory_job *job)
{
	struct process *process = job->process;
	process->jit_code.memory_job_count--;
	if (job->opened && process->jit_code.memory_fd < 0) {
		process->jit_code.memory_unreadable = job->fd < 0;
		process->jit_code.memory_fd = MAX(job->fd, -1);
	} else if (job->opened) {
		closep(&job->fd);
	}
	process_unref(process);
	free(job);
}

static void run_method(struct job *base)
{
	struct memory_job *job = (struct memory_job *)base;
	job->result = jit_method_create(read_memory, job, job->region_start, job->address, &job->extent, &job->method);
	if (job->result != -ENOENT)
		return;
	uint8_t code[2 * CLR_STUB_MAX_SIZE];
	uint64_t start = job->address - MIN(job->address - job->region_start, CLR_STUB_MAX_SIZE);
	size_t size = MIN(job->region_end - start, sizeof(code));
	if (read_memory(job, start, code, size))
		job->stub_name = clr_stub_find(cursor_over(code, size), job->address - start, &job->stub);
	job->stub = (struct range){ start + job->stub.start, start + job->stub.end };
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

static void finish_method(struct job *base)
{
	struct memory_job *job = (struct memory_job *)base;
	struct process *process = job->process;
	struct jit_code *code = xcalloc(1, sizeof(*code));
	code->range = (struct range){ job->address, job->address + 1 };
	code->read_ns = base->finished_ns;
	if (job->result == 0) {
		code->method = job->method;
		code->range = (struct range){ job->extent.start, job->extent.end };
		code->good_until_ns =
			job->extent.transient ? transient_expiry_ns(process, code, base->finished_ns) : UINT64_MAX;
	} else {
		// Only this address, or the stub recognised at it, is known: the space around may get a method at any
		// time.
		code->stub_name = job->stub_name;
		code->range = job->stub_name ? job->stub : code->range;
		code->kind = job->result == -ENOENT ? JIT_CODE_STUBS : JIT_CODE_UNREADABLE;
		code->good_until_ns =
			base->finished_ns + (job->result == -ENOENT ? LONGEST_LIFE_NS : TRANSIENT_LIFE_NS);
	}
	if (process->jit_code.count >= MAX_CODE_PER_PROCESS)
		jit_code_forget(process, 0, UINT64_MAX);
	jit_code_forget(process, code->range.start, code->range.end);
	ranges_add(&process->jit_code.ranges, &code->range);
	process->jit_code.count++;
	process->jit_code.job = 0;
	job_destroy(job);
}

static bool is_readable(const struct process *process)
{
	return !process->jit_code.memory_unreadable && !process->end_ns;
}

const struct jit_code *jit_code_find(struct process *process, const struct span *span, uint64_t address,
				     uint64_t time_ns, job_id *ret_job)
{
	const struct jit_code *code = ranges_find(&process->jit_code.ranges, address, address + 1);
	*ret_job = 0;
	if (code && (time_ns <= code->good_until_ns || !is_readable(process)))
		return code;
	if (!process->jit_code.job && is_readable(process)) {
		struct memory_job *job = xcalloc(1, sizeof(*job));
		job->job = (struct job){ .run = run_method, .finish = finish_method };
		job->region_start = span->start;
		job->region_end = span->end;
		job->address = address;
		job->result = -ECANCELED;
		process->jit_code.job = submit(process, job);
	}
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
		closep(&process->jit_code.memory_fd);
}

static void run_peek(struct job *base)
{
	struct memory_job *job = (struct memory_job *)base;
	if (read_memory(job, job->address, job->peeked, sizeof(job->peek->bytes)))
		job->peeked_size = sizeof(job->peek->bytes);
	else if (read_memory(job, job->address, job->peeked, CODE_PEEK_SIZE)) // The mapping ends there.
		job->peeked_size = CODE_PEEK_SIZE;
}

static void finish_peek(struct job *base)
{
	struct memory_job *job = (struct memory_job *)base;
	*job->peek =
		(struct code_peek){ job->process->serial, job->address, base->started_ns, .size = job->peeked_size };
	memcpy(job->peek->bytes, job->peeked, job->peeked_size);
	job_destroy(job);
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
		struct memory_job *job = xcalloc(1, sizeof(*job) + sizeof(peek->bytes));
		job->job = (struct job){ .run = run_peek, .finish = finish_peek };
		job->address = start;
		job->peek = peek;
		peek->job = submit(process, job);
	}
	return peek->job;
}
