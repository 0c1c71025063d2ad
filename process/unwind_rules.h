// The unwinder's view of a process: finds the rule for an address from whatever describes that code, and caches it.
#pragma once
#include "process/process.h"
#include "unwind/unwinder.h"

struct rule_cache;

struct rule_cache *rule_cache_create(void);
// Brings the table that most lookups end in into the CPU's caches.
void rule_cache_warm(const struct rule_cache *cache);
// Destroy the job pool first.
void rule_cache_destroy(struct rule_cache *cache);

// Unwinds with the code that the process had at that time. With may_wait, it stops at the first thing that a job is
// still fetching and returns that job: try again when it is finished. Otherwise it returns 0 and has done its best.
job_id process_unwind(struct rule_cache *cache, struct process *process, uint64_t time_ns,
		      const struct capture *capture, bool may_wait, struct unwound *out);
