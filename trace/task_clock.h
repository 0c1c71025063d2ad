// Internal to the trace model: a process counts its tasks' ids up, also while a recording pauses their events. So an id
// tells when it was given. Between known ids the pace is taken as even.
#pragma once
#include "base/map.h"
#include "trace/trace.h"

// `clocks` is a map that starts empty. For each event of the first pass that has ROLE_TASK.
void task_clocks_learn(struct map *clocks, const struct trace_event *event);
void task_clocks_free(struct map *clocks);

// 0 for an id below the known ones, and UINT64_MAX for one above.
uint64_t task_clock_date(const struct map *clocks, const struct trace_process *process, uint32_t id);
