// The owner of the recording's memory budget. Under a cgroup's limit, a thread follows what the group uses and cuts the
// shares of base/memory_budget.h to fit. Without a limit it does nothing.
#pragma once
#include "events/gaps.h"

struct memory_watch;

// ERROR_MACHINE if the limit leaves too little. It starts no thread. With awaits_oom, the recording goes on when other
// processes fill the group.
MUST_CHECK int memory_watch_create(bool awaits_oom, struct memory_watch **ret, struct error *err);
void memory_watch_destroy(struct memory_watch *watch);

// Returns max_size, which is 0 for no limit, or less if the output lies in memory.
uint64_t memory_watch_add_output(struct memory_watch *watch, const char *path, uint64_t max_size);
// How much the kernel's buffers take by default, and at most; SIZE_MAX without a limit.
size_t memory_watch_usual_kernel_share(const struct memory_watch *watch);
size_t memory_watch_largest_kernel_share(const struct memory_watch *watch);
// What they really take.
void memory_watch_set_kernel_size(struct memory_watch *watch, size_t size);

// Call this after COMMAND was forked, which must inherit none of its settings.
MUST_CHECK int memory_watch_start(struct memory_watch *watch, struct error *err);
// After each round. Adds a gap for each share that ran out. Returns the reason why the recording must end, or NULL.
const char *memory_watch_report(struct memory_watch *watch, uint64_t output_size, uint64_t now_ns, struct gaps *gaps);
// Adds the gap that explains the recording's end, if memory was the reason. Returns the true reason.
const char *memory_watch_explain_stop(const struct memory_watch *watch, const char *reason, struct gaps *gaps);
