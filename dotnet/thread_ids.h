// Turns the thread ids of a process in another PID namespace into ours.
#pragma once
#include <stdbool.h>
#include <sys/types.h>

#include "base/map.h"

struct thread_ids {
	pid_t pid;
	bool foreign;	     // The process is in another PID namespace.
	struct map by_inner; // Of struct thread_id, which it shares with by_outer.
	struct map by_outer;
	uint64_t refreshed_ns;
	uint64_t next_refresh_ns;
};

void thread_ids_init(struct thread_ids *ids, pid_t pid, pid_t inner_pid);
void thread_ids_free(struct thread_ids *ids);

// Learns of new threads, at a bounded rate. Threads that have ended stay known for as long as their events may come.
void thread_ids_refresh(struct thread_ids *ids);
// 0 for a thread that ended before it was seen.
pid_t thread_ids_translate(struct thread_ids *ids, pid_t inner_tid, uint64_t event_ns);
