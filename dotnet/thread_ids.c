#include "dotnet/thread_ids.h"

#include <stdio.h>
#include <sys/stat.h>

#include "linux/clock.h"
#include "linux/proc.h"

#define KEEP_ENDED_NS (10 * NS_PER_S)
#define REST_PER_WORK 4 // After a refresh, rest this many times as long as it took.

struct thread_id {
	pid_t inner;
	pid_t outer;
	uint64_t seen_ns;
};

static bool is_in_other_namespace(pid_t pid)
{
	char path[48];
	snprintf(path, sizeof(path), "/proc/%d/ns/pid", pid);
	struct stat own, other;
	return stat("/proc/self/ns/pid", &own) == 0 && stat(path, &other) == 0 && own.st_ino != other.st_ino;
}

void thread_ids_init(struct thread_ids *ids, pid_t pid, pid_t inner_pid)
{
	*ids = (struct thread_ids){ .pid = pid, .foreign = pid != inner_pid || is_in_other_namespace(pid) };
	thread_ids_refresh(ids);
}

void thread_ids_free(struct thread_ids *ids)
{
	struct thread_id *thread;
	MAP_FOR_EACH(thread, &ids->by_outer)
		free(thread);
	map_free(&ids->by_outer);
	map_free(&ids->by_inner);
}

static void forget(struct thread_ids *ids, struct thread_id *thread)
{
	map_remove(&ids->by_inner, thread->inner);
	map_remove(&ids->by_outer, thread->outer);
	free(thread);
}

static struct thread_id *learn(struct thread_ids *ids, pid_t tid)
{
	struct proc_status status;
	if (proc_read_status(tid, &status) < 0 || status.pid != ids->pid)
		return NULL;
	struct thread_id *earlier = map_get(&ids->by_inner, status.inner_id);
	if (earlier)
		forget(ids, earlier);
	struct thread_id *thread = xmalloc(sizeof(*thread));
	*thread = (struct thread_id){ .inner = status.inner_id, .outer = tid };
	map_put(&ids->by_inner, thread->inner, thread);
	map_put(&ids->by_outer, thread->outer, thread);
	return thread;
}

// A thread is found missing only at a refresh, and may have lived until just before it.
static void forget_ended(struct thread_ids *ids, uint64_t previous_refresh_ns)
{
	CLEANUP(freep) struct thread_id **ended = NULL;
	size_t count = 0, capacity = 0;
	struct thread_id *thread;
	MAP_FOR_EACH(thread, &ids->by_outer)
		if (thread->seen_ns + KEEP_ENDED_NS < previous_refresh_ns)
			*ARRAY_PUSH(ended, count, capacity) = thread;
	for (size_t i = 0; i < count; i++)
		forget(ids, ended[i]);
}

void thread_ids_refresh(struct thread_ids *ids)
{
	uint64_t start_ns = clock_now_ns();
	if (!ids->foreign || start_ns < ids->next_refresh_ns)
		return;
	size_t count;
	CLEANUP(freep) pid_t *tids = proc_list_threads(ids->pid, &count);
	for (size_t i = 0; i < count; i++) {
		struct thread_id *thread = map_get(&ids->by_outer, tids[i]) ?: learn(ids, tids[i]);
		if (thread)
			thread->seen_ns = start_ns;
	}
	forget_ended(ids, ids->refreshed_ns);
	ids->refreshed_ns = start_ns;
	uint64_t end_ns = clock_now_ns();
	ids->next_refresh_ns = end_ns + (end_ns - start_ns) * REST_PER_WORK;
}

pid_t thread_ids_translate(struct thread_ids *ids, pid_t inner_tid, uint64_t event_ns)
{
	if (!ids->foreign)
		return inner_tid;
	const struct thread_id *thread = map_get(&ids->by_inner, inner_tid);
	// A refresh that came after the event has seen the thread, or never will.
	if (!thread && event_ns >= ids->refreshed_ns) {
		if (event_ns <= clock_now_ns())
			ids->next_refresh_ns = 0;
		thread_ids_refresh(ids);
		thread = map_get(&ids->by_inner, inner_tid);
	}
	return thread ? thread->outer : 0;
}
