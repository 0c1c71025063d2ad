#include "record/waits/stack_reads.h"

#include <stdio.h>

#include "dotnet/managed_threads.h"
#include "linux/proc.h"
#include "linux/process_memory.h"
#include "linux/yama.h"

#define UNKNOWN_TOP_WINDOW (64 * 1024)

void stack_read_destroy(struct stack_read *read)
{
	if (read)
		free(read->bytes);
	free(read);
}

// Reads /proc/PID/task/TID/syscall, which says "running" or ends in the stack pointer and the instruction pointer.
static bool find_registers(struct stack_read *read)
{
	struct proc_status status;
	read->is_blocked =
		proc_read_status(read->tid, &status) == 0 && !status.leader_exited && !strchr("RZX", status.state);
	char path[48];
	snprintf(path, sizeof(path), "task/%d/syscall", read->tid);
	CLEANUP(buffer_free) struct buffer line = { 0 };
	int rc = read->is_blocked ? proc_read(read->job.owner, path, &line) : -EBUSY;
	read->is_denied = rc == -EPERM;
	if (rc < 0)
		return false;
	struct capture *capture = &read->capture;
	for (char *word = buffer_string(&line); (word = strchr(word, ' '));) {
		capture->registers[REG_SP] = capture->ip;
		capture->ip = strtoull(word + 1, &word, 16);
	}
	return capture->has_registers = capture->ip && capture->registers[REG_SP];
}

static void run(struct job *job)
{
	struct stack_read *read = (struct stack_read *)job;
	struct capture *capture = &read->capture;
	if (!capture->has_registers && !find_registers(read))
		return;
	CLEANUP(freep) void *window = xmalloc(read->max_size);
	ssize_t size = process_memory_read(read->tid, capture->registers[REG_SP], window, read->max_size);
	read->is_denied = size < 0 && errno == EPERM;
	capture->stack_size = MAX(size, 0);
	capture->stack = read->bytes = xmemdup(window, capture->stack_size);
	capture->stack_complete &= capture->stack_size == read->max_size;
	capture->has_activity_id = managed_thread_activity(&read->managed, capture->activity_id);
	if (read->is_dotnet)
		read->lock = lock_owner_find(cursor_over(capture->stack, capture->stack_size), read->tid);
}

static void finish(struct job *job)
{
	struct stack_read *read = (struct stack_read *)job;
	if (!read->reads) {
		stack_read_destroy(read);
		return;
	}
	LIST_REMOVE(read, link);
	struct error err;
	if (read->is_denied && !read->reads->was_denied && yama_check(&err) < 0)
		gaps_add_error(read->reads->gaps, GAP_WAIT_MEMORY_DENIED, -EPERM, &err);
	read->reads->was_denied |= read->is_denied;
	read->reads->done(read->reads->context, read);
}

static void submit(struct stack_reads *reads, const struct managed_thread *thread, bool is_dotnet,
		   const struct capture *capture, size_t max_size)
{
	struct stack_read *read = xmalloc(sizeof(*read));
	*read = (struct stack_read){ .job = { .run = run, .finish = finish, .owner = thread->pid },
				     .reads = reads,
				     .tid = thread->tid,
				     .managed = *thread,
				     .is_dotnet = is_dotnet,
				     .max_size = max_size,
				     .capture = *capture };
	LIST_INSERT_HEAD(&reads->unfinished, read, link);
	jobs_submit(reads->jobs, &read->job);
}

void stack_reads_from_capture(struct stack_reads *reads, const struct managed_thread *thread, bool is_dotnet,
			      const struct capture *capture)
{
	submit(reads, thread, is_dotnet, capture, capture->stack_size);
}

void stack_reads_from_proc(struct stack_reads *reads, pid_t pid, pid_t tid)
{
	submit(reads, &(struct managed_thread){ .pid = pid, .tid = tid }, false, &(struct capture){ 0 },
	       UNKNOWN_TOP_WINDOW);
}

void stack_reads_cancel(struct stack_reads *reads)
{
	struct stack_read *read;
	LIST_FOREACH(read, &reads->unfinished, link)
		read->reads = NULL;
	LIST_INIT(&reads->unfinished);
}
