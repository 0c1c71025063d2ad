#include "process/threads.h"

#include <stdio.h>

#include "linux/clock.h"
#include "process/model.h"

#define MAX_THREADS 65536
#define CHECK_INTERVAL_NS (10 * NS_PER_S)
#define EXEC_TIME_NS (200 * NS_PER_MS)

static struct slot_pool thread_slots;

void thread_unref(struct thread *thread)
{
	if (!thread || --thread->references)
		return;
	process_unref(thread->process);
	slot_pool_release(&thread_slots, thread->slot);
	free(thread);
}

struct slot thread_slot(struct thread *thread)
{
	return slot_ensure(&thread_slots, &thread->slot);
}

struct thread *process_add_thread(struct process *process, pid_t tid, const char *name)
{
	struct thread *thread = xmalloc(sizeof(*thread));
	*thread = (struct thread){ .references = 1, .tid = tid, .process = process_ref(process) };
	snprintf(thread->name, sizeof(thread->name), "%s", name);
	thread_unref(map_put(&process->threads.by_tid, tid, thread));
	return thread;
}

struct thread *process_thread_named(struct process *process, pid_t tid, const char *name)
{
	return map_get(&process->threads.by_tid, tid) ?: process_add_thread(process, tid, name);
}

struct thread_name_job {
	struct job job;
	struct thread *thread;
	pid_t tid;
	bool gone;
	struct buffer name;
};

static void run_name(struct job *base)
{
	struct thread_name_job *job = (struct thread_name_job *)base;
	char path[32];
	snprintf(path, sizeof(path), "task/%d/comm", job->tid);
	int rc = proc_read(base->owner, path, &job->name);
	job->gone = rc == -ENOENT || rc == -ESRCH;
	bool found = rc == 0 && job->name.size;
	job->name.size = found ? job->name.size - 1 : 0; // Without the newline.
}

static void finish_name(struct job *base)
{
	struct thread_name_job *job = (struct thread_name_job *)base;
	if (!*job->thread->name)
		snprintf(job->thread->name, sizeof(job->thread->name), "%s", buffer_string(&job->name));
	if (job->gone && !job->thread->exited_ns) // No record of its exit is to come.
		job->thread->exited_ns = base->finished_ns;
	thread_unref(job->thread);
	buffer_free(&job->name);
	free(job);
}

static void read_name(struct thread *thread)
{
	thread->name_was_read = true;
	if (thread->tid <= 0)
		return;
	struct thread_name_job *job = xcalloc(1, sizeof(*job));
	job->job = (struct job){ .run = run_name, .finish = finish_name, .owner = thread->process->pid };
	job->thread = thread_ref(thread);
	job->tid = thread->tid;
	jobs_submit(thread->process->model->jobs, &job->job);
}

struct thread *process_thread(struct process *process, pid_t tid)
{
	struct thread *thread = map_get(&process->threads.by_tid, tid);
	if (!thread && tid && process->threads.by_tid.count >= MAX_THREADS) { // A stream may claim any tid.
		gaps_add(process->model->gaps, &(struct gap){ .kind = GAP_TOO_MANY_THREADS, .pid = process->pid });
		return process_thread(process, 0);
	}
	if (!thread)
		thread = process_add_thread(process, tid, "");
	if (!*thread->name && !thread->name_was_read)
		read_name(thread);
	return thread;
}

void threads_add_inner_tid(struct process_threads *threads, pid_t inner_tid, pid_t tid)
{
	map_put(&threads->tids_by_inner_tid, inner_tid, (void *)(uintptr_t)tid);
}

pid_t threads_find_inner_tid(const struct process_threads *threads, pid_t inner_tid)
{
	return (pid_t)(uintptr_t)map_get(&threads->tids_by_inner_tid, inner_tid);
}

// The task folder has a link for each thread. Unlike reading from /proc, asking for that never blocks.
static unsigned count_threads(pid_t pid)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	struct stat status;
	return stat(path, &status) == 0 && status.st_nlink > 2 ? status.st_nlink - 2 : 0;
}

bool process_exit_thread(struct process *process, pid_t tid, uint64_t time_ns)
{
	struct process_threads *threads = &process->threads;
	struct thread *thread = map_get(&threads->by_tid, tid);
	if (thread)
		thread->exited_ns = time_ns;
	if (tid == process->pid || threads->leader_exited_ns)
		threads->leader_exited_ns = time_ns;
	return threads->live_count ? !--threads->live_count : threads->leader_exited_ns && !count_threads(process->pid);
}

bool process_has_vanished(struct process *process, uint64_t now_ns)
{
	struct process_threads *threads = &process->threads;
	// Records tell of nearly every end, and a machine has hundreds of processes.
	if (!process->was_named && !threads->leader_exited_ns && now_ns < threads->next_check_ns)
		return false;
	threads->next_check_ns = now_ns + CHECK_INTERVAL_NS;
	// One task without its leader is a zombie, unless it is a thread whose exec is about to be reported.
	bool leaderless = threads->leader_exited_ns && threads->leader_exited_ns + EXEC_TIME_NS < now_ns;
	return !threads->live_count && count_threads(process->pid) <= leaderless;
}

void threads_forget_exited(struct process_threads *threads, uint64_t before_ns)
{
	CLEANUP(freep) pid_t *gone = NULL;
	size_t count = 0, capacity = 0;
	struct thread *thread;
	MAP_FOR_EACH(thread, &threads->by_tid)
		if (thread->exited_ns && thread->exited_ns < before_ns)
			*ARRAY_PUSH(gone, count, capacity) = thread->tid;
	for (size_t i = 0; i < count; i++)
		thread_unref(map_remove(&threads->by_tid, gone[i]));
	if (!count)
		return;
	struct map kept = { 0 };
	void *tid;
	MAP_FOR_EACH(tid, &threads->tids_by_inner_tid)
		if (map_get(&threads->by_tid, (uintptr_t)tid))
			map_put(&kept, MAP_KEY(tid, &threads->tids_by_inner_tid), tid);
	map_free(&threads->tids_by_inner_tid);
	threads->tids_by_inner_tid = kept;
}

void threads_forget_all(struct process_threads *threads)
{
	struct thread *thread;
	MAP_FOR_EACH(thread, &threads->by_tid)
		thread_unref(thread);
	map_free(&threads->by_tid);
	map_free(&threads->tids_by_inner_tid);
}
