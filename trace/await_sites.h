// Internal to the trace model: the awaits that the recorder found in the code of async methods.
#pragma once
#include "base/map.h"
#include "trace/awaits.h"

struct declared_await {
	uint32_t il_offset, line;
	const char *file;
	enum await_kind kind; // By the method that it calls.
	bool is_task;
	bool is_disposal; // The end of a `using` or a `foreach`, which seldom waits.
};

struct declared_awaits {
	size_t count, capacity;
	struct declared_await *items;
};

// `sites` is a map that starts empty. For each event of ROLE_AWAIT_SITE.
void await_sites_learn(struct map *sites, struct trace *trace, const struct trace_event *event);
// Never NULL.
const struct declared_awaits *await_sites_find(const struct map *sites, const struct trace_process *process,
					       const struct trace_frame *function);
void await_sites_free(struct map *sites);
