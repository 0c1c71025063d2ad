// Reads the runtime's threads in a process's memory, as bpf/managed_context.h describes. These functions can block.
#pragma once
#include <stdbool.h>
#include <stddef.h>

#include "bpf/records.h"

// Searches for the layout, given some threads of one process without theirs. It takes at least two of the runtime's
// threads, one of which has run managed code that asked for its Thread. False if they do not all agree on one.
bool context_layout_find(const struct managed_thread *threads, size_t count, struct context_layout *ret);
// Sets the id of the activity that the thread works for. False if there is none.
bool managed_thread_activity(const struct managed_thread *thread, __u32 id[4]);
