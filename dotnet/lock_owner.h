// Finds the Monitor or Lock that a blocked thread waits for, and its owner, by reading the process's memory. The
// runtime has no event for a wait that began before the session. Nothing is written, and no thread is stopped.
#pragma once
#include <sys/types.h>

#include "base/cursor.h"

struct lock_owner {
	uint64_t lock_id; // As in the runtime's Contention events for a Monitor. 0 if no lock was found.
	pid_t tid;
};

// Reads exactly that many bytes, or fails.
typedef bool lock_memory_reader(void *context, uint64_t address, void *bytes, size_t size);
// The id of the thread that a System.Threading.Lock names.
typedef pid_t lock_owner_translator(void *context, uint32_t owner_id);

// `stack` starts at the thread's stack pointer. Thread ids are the process's own. The answer is true only if the
// thread is entering a lock: the stack of another wait can hold what an earlier one left there.
struct lock_owner lock_owner_in_stack(struct cursor stack, pid_t inner_tid, lock_memory_reader *read,
				      lock_owner_translator *translate, void *context);
// The same for a live thread, with our thread ids. It can block.
struct lock_owner lock_owner_find(struct cursor stack, pid_t tid);
