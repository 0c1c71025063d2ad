// From .NET 11 on, a lock knows its owner by the ManagedThreadId. The runtime's list of threads has both ids, and the
// contract descriptor that it keeps for debuggers says where (docs/design/datacontracts in dotnet/runtime).
#pragma once
#include <sys/types.h>

#include "base/cursor.h"

#define FIRST_WITH_MANAGED_LOCK_OWNERS 11

struct thread_list_layout {
	uint32_t store_index;  // Of the descriptor's pointers, the one to the variable that has the ThreadStore.
	uint32_t first_thread; // Offsets: in that store,
	uint32_t next, managed_id, tid; // and in a thread.
};

// False unless the descriptor's JSON is that of a runtime whose locks have managed ids.
bool thread_list_layout_parse(struct cursor json, struct thread_list_layout *ret);
// The process's own id of the thread that a System.Threading.Lock names; 0 if there is none. It can block.
pid_t lock_owner_inner_tid(pid_t pid, uint32_t owner_id);
